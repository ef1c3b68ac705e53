-- Each feature's counts by level and class. A level that would vanish with one held-out row says nothing, so all such
-- levels are added up as level NULL. The marks of two features agree if they split the rows in the same way.
WITH sqlnb_counts AS (
  SELECT feature, cell, y, SUM(w) AS n, MAX(held) AS held, SUM(CAST(row_id AS BIGINT) * row_id) AS mark
  FROM $cells
  GROUP BY feature, cell, y
),
sqlnb_levels AS (
  SELECT feature, y, n, mark, CASE WHEN SUM(n) OVER (PARTITION BY feature, cell) > held * 1.000001 THEN cell END AS level
  FROM sqlnb_counts
)
SELECT feature, level, y, SUM(n), SUM(mark) FROM sqlnb_levels GROUP BY feature, level, y
