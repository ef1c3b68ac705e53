-- Two count tables as one: the second is added to the first, or with a sign of -1 taken from it.
-- The integer n_rows alone decides whether a cell is empty, because weighted counts don't cancel exactly.
-- `scale` and `squares` are the sizes of what was added up, which bound the rounding in the mean and variance.
WITH sqlnb_sides AS (
  SELECT feature, value, class, n, n_rows, mean, variance, 1 AS side FROM $first
  UNION ALL
  SELECT feature, value, class, $sign * n, $sign * n_rows, mean, variance, 2 FROM $second
),
sqlnb_sums AS (
  SELECT
    feature, value, class,
    SUM(n) AS n,
    CAST(SUM(n_rows) AS BIGINT) AS n_rows,
    SUM(ABS(n)) AS mass,
    COALESCE(MIN(CASE WHEN side = 1 THEN mean END), MIN(mean)) AS base,
    SUM(n * variance) AS within,
    COALESCE(SUM(CASE WHEN side = 1 THEN n END), 0) AS n_first,
    COALESCE(SUM(CASE WHEN side = 2 THEN n END), 0) AS n_second,
    COALESCE(MIN(CASE WHEN side = 2 THEN mean END) - MIN(CASE WHEN side = 1 THEN mean END), 0) AS gap,
    SUM(ABS(n) * (ABS(mean) + SQRT(variance))) AS scale,
    SUM(ABS(n) * variance) AS squares
  FROM sqlnb_sides
  GROUP BY feature, value, class
),
sqlnb_moments AS (
  SELECT *,
    CASE WHEN n > 0 THEN base + gap * n_second / n END AS mean,
    CASE WHEN n > 0 THEN within + gap * gap * n_first * n_second / n END AS deviations,
    CASE WHEN n > 0 AND $sign < 0 THEN 1e-14 * scale / n ELSE 0 END AS mean_noise,
    CASE WHEN n > 0 AND $sign < 0 THEN 1e-14 * (squares + ABS(gap) * scale * mass / n) ELSE 0 END AS noise
  FROM sqlnb_sums
)
SELECT
  feature, value, class,
  CASE WHEN n > 1e-15 * mass THEN n ELSE 0 END AS n,
  n_rows,
  CASE WHEN ABS(mean) <= mean_noise THEN 0 ELSE mean END AS mean,
  CASE WHEN deviations <= noise OR (n_rows = 1 AND base IS NOT NULL) THEN 0 ELSE deviations / n END AS variance,
  n_rows < 0 OR n < -1e-9 * mass OR (n_rows = 0 AND n > 1e-9 * mass) OR deviations < -100 * noise AS overdrawn,
  noise,
  mean_noise
FROM sqlnb_moments
