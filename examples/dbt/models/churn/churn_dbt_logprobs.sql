-- Written by sqlnb. To change it, export again. Checksum: cbe1adc3dd4b
-- The smoothed log-probability of each value in each class: all that scoring reads.
{{ config(materialized='table') }}

WITH sqlnb_bias AS (
  /* The biases as a row of the logprobs table, so that scoring reads one table. Its value names the spec. */
  SELECT
    'churned' AS feature,
    '(bias, spec 773707835a2d)' AS value,
    CAST(1 AS DOUBLE) AS weight,
    COALESCE(MIN(CASE WHEN class = 'no' THEN bias END), CAST(-1e+280 AS DOUBLE)) AS "logprob_no",
    COALESCE(MIN(CASE WHEN class = 'yes' THEN bias END), CAST(-1e+280 AS DOUBLE)) AS "logprob_yes"
  FROM {{ ref('churn_dbt_priors') }}
), sqlnb_lidstone_counts AS (
  SELECT
    feature,
    value,
    class,
    n
  FROM {{ ref('churn_dbt_counts') }}
  WHERE
    (feature IN ('contract', 'support_calls', 'autopay'))
    AND (NOT value IS NULL OR feature IN ('contract', 'support_calls', 'autopay'))
  UNION ALL
  SELECT
    feature,
    CASE value WHEN 'true' THEN 'false' ELSE 'true' END,
    class,
    0
  FROM {{ ref('churn_dbt_counts') }}
  WHERE
    feature IN ('autopay') AND NOT value IS NULL
), sqlnb_lidstone_cells AS (
  /* The counts with one column for each class. */
  SELECT
    feature,
    value,
    SUM(n) AS n,
    SUM(CASE WHEN class = 'no' THEN n ELSE 0 END) AS n0,
    SUM(CASE WHEN class = 'yes' THEN n ELSE 0 END) AS n1
  FROM sqlnb_lidstone_counts
  GROUP BY
    feature,
    value
), sqlnb_lidstone_totals AS (
  /* Each feature's number of values, its total in each class, and its settings from the spec. */
  SELECT
    feature,
    COUNT(*) AS levels,
    SUM(n) AS n,
    CASE
      WHEN feature IN ('contract')
      THEN CAST(1.021e0 AS DOUBLE)
      WHEN feature IN ('support_calls')
      THEN CAST(0.4465e0 AS DOUBLE)
      ELSE CAST(0.821e0 AS DOUBLE)
    END AS weight,
    CASE
      WHEN feature IN ('autopay')
      THEN CAST(37.74e0 AS DOUBLE)
      ELSE CAST(2.359e0 AS DOUBLE)
    END AS alpha,
    CAST(1.0e0 AS DOUBLE) AS shrink,
    CAST(0.0e0 AS DOUBLE) AS focus,
    CAST(1.0e0 AS DOUBLE) AS phrase_weight,
    SUM(n0) AS n0,
    SUM(n1) AS n1
  FROM sqlnb_lidstone_cells
  GROUP BY
    feature
), sqlnb_lidstone AS (
  /* ln P(value | class), with a pseudo-count added to every cell. */
  /* The pseudo-count is alpha, or for a feature that shrinks, alpha shared out by class size. */
  SELECT
    c.feature,
    c.value,
    t.weight AS weight,
    CASE
      WHEN t.n0 = 0
      THEN -LN(t.levels)
      WHEN c.n0 = 0 AND t.alpha = 0
      THEN CAST(-1e+280 AS DOUBLE)
      ELSE LN(
        (c.n0 + t.alpha * (1 - t.shrink + t.shrink * 2 * t.n0 / t.n)) / (t.n0 + t.alpha * (1 - t.shrink + t.shrink * 2 * t.n0 / t.n) * t.levels)
      )
    END AS "logprob_no",
    CASE
      WHEN t.n1 = 0
      THEN -LN(t.levels)
      WHEN c.n1 = 0 AND t.alpha = 0
      THEN CAST(-1e+280 AS DOUBLE)
      ELSE LN(
        (c.n1 + t.alpha * (1 - t.shrink + t.shrink * 2 * t.n1 / t.n)) / (t.n1 + t.alpha * (1 - t.shrink + t.shrink * 2 * t.n1 / t.n) * t.levels)
      )
    END AS "logprob_yes"
  FROM sqlnb_lidstone_cells AS c
  JOIN sqlnb_lidstone_totals AS t
    ON t.feature = c.feature
  WHERE
    c.n > 0 OR t.alpha > 0
), sqlnb_gaussian_counts AS (
  SELECT
    *
  FROM {{ ref('churn_dbt_counts') }}
  WHERE
    feature IN ('support_calls (2)')
), sqlnb_moments AS (
  SELECT
    feature,
    class,
    n,
    mean,
    variance,
    SUM(n * mean) OVER (PARTITION BY feature) / SUM(n) OVER (PARTITION BY feature) AS overall
  FROM sqlnb_gaussian_counts
), sqlnb_pooled AS (
  SELECT
    feature,
    CAST(0.5734e0 AS DOUBLE) AS weight,
    CAST(1.0e0 AS DOUBLE) AS alpha,
    CAST(0.0e0 AS DOUBLE) AS shrink,
    CAST(0.0e0 AS DOUBLE) AS focus,
    CAST(1.0e0 AS DOUBLE) AS phrase_weight,
    MIN(overall) AS mean,
    SUM(n * (variance + (mean - overall) * (mean - overall))) / SUM(n) AS variance
  FROM sqlnb_moments
  GROUP BY
    feature
), sqlnb_spread AS (
  SELECT
    m.feature,
    m.class,
    m.mean,
    m.variance,
    p.weight,
    p.mean AS overall,
    p.variance AS spread,
    p.variance > 1e-90 AND SQRT(p.variance) > 1e-10 * ABS(p.mean) AS varies
  FROM sqlnb_moments AS m
  JOIN sqlnb_pooled AS p
    ON p.feature = m.feature
), sqlnb_gaussian AS (
  SELECT
    feature,
    'mean' AS value,
    MIN(CASE WHEN varies THEN weight ELSE 0 END) AS weight,
    COALESCE(MIN(CASE WHEN class = 'no' THEN mean END), MIN(overall)) AS "logprob_no",
    COALESCE(MIN(CASE WHEN class = 'yes' THEN mean END), MIN(overall)) AS "logprob_yes"
  FROM sqlnb_spread
  GROUP BY
    feature
  UNION ALL
  SELECT
    feature,
    'variance',
    MIN(CASE WHEN varies THEN weight ELSE 0 END),
    COALESCE(
      MIN(CASE WHEN class = 'no' AND varies THEN variance + 1e-9 * spread END),
      MIN(CASE WHEN varies THEN spread ELSE 1 END)
    ),
    COALESCE(
      MIN(CASE WHEN class = 'yes' AND varies THEN variance + 1e-9 * spread END),
      MIN(CASE WHEN varies THEN spread ELSE 1 END)
    )
  FROM sqlnb_spread
  GROUP BY
    feature
)
SELECT
  *
FROM sqlnb_bias
UNION ALL
SELECT
  *
FROM sqlnb_lidstone
UNION ALL
SELECT
  *
FROM sqlnb_gaussian
