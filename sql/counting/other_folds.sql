-- The count table of all the folds but one. The others are added up, because taking an outlier's fold away from the
-- total would lose the remaining variance in rounding.
WITH sqlnb_others AS (
  SELECT * FROM $parts WHERE part <> $fold
),
sqlnb_means AS (
  SELECT feature, class, SUM(n * mean) / SUM(n) AS overall
  FROM sqlnb_others
  WHERE mean IS NOT NULL
  GROUP BY feature, class
)
SELECT o.feature, value, o.class, SUM(n) AS n, CAST(SUM(n_rows) AS BIGINT) AS n_rows, MIN(overall) AS mean,
  SUM(n * (variance + (mean - overall) * (mean - overall))) / NULLIF(SUM(n), 0) AS variance
FROM sqlnb_others AS o
LEFT JOIN sqlnb_means AS m ON m.feature = o.feature AND m.class = o.class
GROUP BY o.feature, value, o.class
