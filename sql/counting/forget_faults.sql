-- The first feature, if any, for which a subtraction can't be trusted, and why.
-- A feature's remaining variance must stand well clear of the rounding, unless the feature is plainly constant.
WITH sqlnb_features AS (
  SELECT
    feature,
    MAX(CASE WHEN overdrawn THEN 1 ELSE 0 END) AS overdrawn,
    MAX(CASE WHEN n_rows > 0 AND n = 0 AND (mean IS NOT NULL OR value = $number OR feature = $target) THEN 1 ELSE 0 END)
      AS weightless,
    SUM(CASE WHEN n_rows > 1 THEN noise END) AS noise,
    SUM(CASE WHEN n_rows > 0 THEN n * variance END) AS within,
    MAX(CASE WHEN n_rows > 0 THEN mean END) - MIN(CASE WHEN n_rows > 0 THEN mean END) AS span,
    MAX(CASE WHEN n_rows > 0 THEN mean_noise END) AS mean_noise,
    MAX(CASE WHEN n_rows > 0 THEN ABS(mean) END) AS size
  FROM $merged
  GROUP BY feature
)
SELECT feature, CASE WHEN overdrawn = 1 THEN 'overdrawn' ELSE 'rounded' END AS fault
FROM sqlnb_features
WHERE overdrawn = 1 OR weightless = 1 OR (
  (noise > 1e-5 * (within + span * span) OR mean_noise > 1e-5 * (SQRT(within) + span))
  AND NOT (within = 0 AND span <= mean_noise AND mean_noise < 1e-9 * GREATEST(size, 1))
)
ORDER BY overdrawn DESC, feature
LIMIT 1
