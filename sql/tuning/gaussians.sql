-- Each Gaussian's moments by class, without each fold. They are drawn a little toward those of all the classes, which a
-- class takes if the other folds have none of its numbers.
WITH sqlnb_sums AS (
  SELECT term, y, fold, SUM(w) AS n, SUM(w * x) AS total, SUM(w * x * x) AS squares
  FROM $counted
  WHERE x IS NOT NULL
  GROUP BY term, y, fold
),
sqlnb_overall AS (
  SELECT term, SUM(total) / SUM(n) AS mean, SUM(squares) / SUM(n) AS square FROM sqlnb_sums GROUP BY term
),
sqlnb_others AS (
  SELECT o.term, k.y, f.fold, o.square - o.mean * o.mean AS spread,
    (COALESCE(SUM(s.total), 0) + 1e-3 * o.mean) / (COALESCE(SUM(s.n), 0) + 1e-3) AS mean,
    (COALESCE(SUM(s.squares), 0) + 1e-3 * o.square) / (COALESCE(SUM(s.n), 0) + 1e-3) AS square
  FROM sqlnb_overall AS o
  CROSS JOIN $classes AS k
  CROSS JOIN $folds AS f
  LEFT JOIN sqlnb_sums AS s ON s.term = o.term AND s.y = k.y AND s.fold <> f.fold
  WHERE o.square - o.mean * o.mean > GREATEST(1e-12 * o.square, 1e-90)
  GROUP BY o.term, k.y, f.fold, o.mean, o.square
)
SELECT term, y, fold, mean, GREATEST(square - mean * mean, 1e-9 * spread) AS variance FROM sqlnb_others
