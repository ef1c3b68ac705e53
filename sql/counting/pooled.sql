-- One row for each cell. Its variance is that within its parts plus that between them (the law of total variance).
SELECT feature, value, class, SUM(n) AS n, CAST(SUM(n_rows) AS BIGINT) AS n_rows, MIN(overall) AS mean,
  SUM(n * (variance + (mean - overall) * (mean - overall))) / NULLIF(SUM(n), 0) AS variance
FROM (
  SELECT feature, value, class, n, n_rows, mean, variance,
    SUM(n * mean) OVER (PARTITION BY feature, value, class)
      / NULLIF(SUM(n) OVER (PARTITION BY feature, value, class), 0) AS overall
  FROM $counts
) AS sqlnb_parts
GROUP BY feature, value, class
