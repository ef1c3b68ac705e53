-- The held-out evidence of grids, as sql/smoothing/layered.sql would give it from the other folds' counts.
-- Up to what all classes share it is ln(1 + count / pseudo-count), so a class that a cell never had needs no row.
WITH sqlnb_by_fold AS (
  SELECT term, cell, y, $fold AS fold, MIN(parent) AS parent, SUM(w) AS n FROM $counted GROUP BY term, cell, y, $fold
),
sqlnb_other_folds AS (
  SELECT t.term, t.cell, t.parent, t.y, f.fold, t.n - COALESCE(own.n, 0) AS n
  FROM (SELECT term, cell, y, MIN(parent) AS parent, SUM(n) AS n FROM sqlnb_by_fold GROUP BY term, cell, y) AS t
  JOIN (SELECT DISTINCT term, cell, fold FROM sqlnb_by_fold) AS f ON f.term = t.term AND f.cell = t.cell
  LEFT JOIN sqlnb_by_fold AS own ON own.term = t.term AND own.cell = t.cell AND own.y = t.y AND own.fold = f.fold
  WHERE t.n > COALESCE(own.n, 0)
),
sqlnb_parents AS (
  SELECT p.term, p.parent, p.y, f.fold, SUM(CASE WHEN p.fold <> f.fold THEN p.n ELSE 0 END) AS n
  FROM (SELECT term, parent, y, fold, SUM(n) AS n FROM sqlnb_by_fold GROUP BY term, parent, y, fold) AS p
  CROSS JOIN $folds AS f
  GROUP BY p.term, p.parent, p.y, f.fold
),
sqlnb_pseudo_counts AS (
  SELECT p.term, p.parent, p.y, p.fold, s.pseudo * k.share AS plain,
    s.refined_pseudo * (p.n + s.pseudo * k.share) / (SUM(p.n) OVER (PARTITION BY p.term, p.parent, p.fold) + s.pseudo) AS refined
  FROM sqlnb_parents AS p
  JOIN $settings AS s ON s.term = p.term
  JOIN $classes AS k ON k.y = p.y
)
SELECT c.term, c.cell, c.y, c.fold, LN(1 + c.n / p.plain) AS plain, LN(1 + c.n / p.refined) AS refined
FROM sqlnb_other_folds AS c
JOIN sqlnb_pseudo_counts AS p ON p.term = c.term AND p.parent = c.parent AND p.y = c.y AND p.fold = c.fold
