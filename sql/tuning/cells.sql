-- What sparse_cells.sql gives, with a column for each class, which is several times quicker where they are few.
-- Each class's evidence is taken less that of the first.
WITH sqlnb_by_fold AS (
  SELECT term, cell, $fold AS fold, MIN(parent) AS parent, SUM($n) AS $n FROM $counted GROUP BY term, cell, $fold
),
sqlnb_parents_by_fold AS (
  SELECT term, parent, fold, SUM($n) AS $n FROM sqlnb_by_fold GROUP BY term, parent, fold
),
sqlnb_parents AS (
  SELECT own.term, own.parent, own.fold, s.pseudo, s.refined_pseudo,
    GREATEST(whole.$n - own.$n, 0) + s.pseudo * $share AS $n
  FROM sqlnb_parents_by_fold AS own
  JOIN (SELECT term, parent, SUM($n) AS $n FROM sqlnb_parents_by_fold GROUP BY term, parent) AS whole
    ON whole.term = own.term AND whole.parent = own.parent
  JOIN $settings AS s ON s.term = own.term
),
sqlnb_odds AS (
  SELECT own.term, own.cell, own.fold,
    1 + GREATEST(whole.$n - own.$n, 0) / (p.pseudo * $share) AS $plain,
    1 + GREATEST(whole.$n - own.$n, 0) / (p.scale * p.$n) AS $refined
  FROM sqlnb_by_fold AS own
  LEFT JOIN (SELECT term, cell, SUM($n) AS $n FROM sqlnb_by_fold GROUP BY term, cell) AS whole
    ON whole.term = own.term AND whole.cell = own.cell
  LEFT JOIN (SELECT *, refined_pseudo / $total AS scale FROM sqlnb_parents) AS p
    ON p.term = own.term AND p.parent = own.parent AND p.fold = own.fold
)
SELECT term, cell, fold, $evidence FROM sqlnb_odds
