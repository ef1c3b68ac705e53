-- For each axis: its levels; Pearson's chi-squared of its coarser cells against the class, with the degrees of freedom;
-- the share of the rows that its levels' commonest classes get wrong, where a level of one row is always wrong; and a
-- sum that depends only on which rows share a level.
WITH sqlnb_counts AS (
  SELECT term, cell, y, MIN(coarse) AS coarse, SUM(w) AS n, COUNT(*) AS n_rows, SUM(CAST(row_id AS BIGINT) * row_id) AS mark
  FROM $cells
  GROUP BY term, cell, y
),
sqlnb_levels AS (
  SELECT term, SUM(n) AS n, CASE WHEN SUM(n_rows) > 1 THEN MAX(n) ELSE 0 END AS n_right,
    SQRT(CAST(SUM(mark) AS DOUBLE)) AS mark
  FROM sqlnb_counts
  GROUP BY term, cell
),
sqlnb_coarse AS (
  SELECT term, coarse, SUM(c.n) AS n, SUM(c.n * c.n / k.share) / SUM(c.n) - SUM(c.n) AS chi_squared
  FROM (SELECT term, coarse, y, SUM(n) AS n FROM sqlnb_counts GROUP BY term, coarse, y) AS c
  JOIN $classes AS k ON k.y = c.y
  GROUP BY term, coarse
),
sqlnb_tests AS (
  SELECT term, SUM(chi_squared) AS chi_squared, (COUNT(*) - 1) * ($class_count - 1) AS freedom
  FROM sqlnb_coarse
  GROUP BY term
)
SELECT l.term, COUNT(*), MIN(t.chi_squared), MIN(t.freedom), 1 - SUM(l.n_right) / SUM(l.n), SUM(l.mark)
FROM sqlnb_levels AS l
JOIN sqlnb_tests AS t ON t.term = l.term
GROUP BY l.term
