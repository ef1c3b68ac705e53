-- The held-out evidence of Counts features. `side` is -1 for the complement model, which counts the other classes.
WITH sqlnb_amounts AS (
  SELECT term, y, fold, SUM(w * x) AS n FROM $counted GROUP BY term, y, fold
),
sqlnb_other_amounts AS (
  SELECT s.term, s.slot, s.side, k.y, f.fold,
    s.alpha + COALESCE(SUM(CASE WHEN (a.y = k.y) = (s.side = 1) THEN a.n END), 0) AS n
  FROM $settings AS s
  CROSS JOIN $classes AS k
  CROSS JOIN $folds AS f
  LEFT JOIN sqlnb_amounts AS a ON a.term = s.term AND a.fold <> f.fold
  GROUP BY s.term, s.slot, s.side, s.alpha, k.y, f.fold
),
sqlnb_per_amount AS (
  SELECT term, slot, y, fold, side * LN(n / SUM(n) OVER (PARTITION BY slot, y, fold)) AS logprob FROM sqlnb_other_amounts
)
SELECT r.row_id, e.y, e.slot, r.x * e.logprob AS plain, 0 AS refined
FROM $scored AS r
JOIN sqlnb_per_amount AS e ON e.term = r.term AND e.fold = r.fold
WHERE r.x > 0
