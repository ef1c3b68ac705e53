-- Each number's counts by class in fine bins of about equal weight; the missing values' bin is NULL.
-- A value that dominates, such as the 0 of a sparse column, takes up no more than two bins' width.
WITH sqlnb_by_class AS (
  SELECT feature, x, y, SUM(w) AS n, SUM(CAST(row_id AS BIGINT) * row_id) AS mark FROM $numbers GROUP BY feature, x, y
),
sqlnb_values AS (
  SELECT feature, x, LEAST(SUM(n), $widest) AS width FROM sqlnb_by_class WHERE x IS NOT NULL GROUP BY feature, x
),
sqlnb_binned AS (
  SELECT feature, x,
    CAST(FLOOR(
      $bins * (SUM(width) OVER (PARTITION BY feature ORDER BY x ROWS UNBOUNDED PRECEDING) - width / 2)
      / SUM(width) OVER (PARTITION BY feature) + 1e-7
    ) AS INT) AS bin
  FROM sqlnb_values
)
SELECT c.feature, b.bin, c.y, SUM(c.n), SUM(c.mark), MIN(c.x), MAX(c.x), SUM(c.n * c.x)
FROM sqlnb_by_class AS c
LEFT JOIN sqlnb_binned AS b ON b.feature = c.feature AND b.x = c.x
GROUP BY c.feature, b.bin, c.y
