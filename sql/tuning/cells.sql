-- The held-out evidence of grids, as sql/smoothing/layered.sql would give it from the other folds' counts.
-- Up to what all classes share it is ln(1 + count / pseudo-count), so a class that a cell never had needs no row.
WITH sqlnb_by_fold AS (
  SELECT term, cell, y, $fold AS fold, MIN(parent) AS parent, SUM(w) AS n FROM $counted GROUP BY term, cell, y, $fold
),
sqlnb_other_folds AS (
  SELECT term, cell, y, MIN(parent) AS parent, SUM(CASE WHEN fold <> $each_fold THEN n ELSE 0 END) AS $n
  FROM sqlnb_by_fold
  GROUP BY term, cell, y
),
sqlnb_parents AS (
  SELECT p.term, p.parent, p.y, s.pseudo * k.share AS pseudo, s.refined_pseudo,
    (p.$n + s.pseudo * k.share) / (SUM(p.$n) OVER (PARTITION BY p.term, p.parent) + s.pseudo) AS $share
  FROM (SELECT term, parent, y, SUM($n) AS $n FROM sqlnb_other_folds GROUP BY term, parent, y) AS p
  JOIN $settings AS s ON s.term = p.term
  JOIN $classes AS k ON k.y = p.y
)
SELECT c.term, c.cell, c.y,
  LN(1 + c.$n / p.pseudo) AS $plain,
  LN(1 + c.$n / (p.refined_pseudo * p.$share)) AS $refined
FROM sqlnb_other_folds AS c
JOIN sqlnb_parents AS p ON p.term = c.term AND p.parent = c.parent AND p.y = c.y
