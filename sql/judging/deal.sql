-- Deal rows out to folds as if by chance, where each stands for `sqlnb_copies` independent observations.
-- A few are dealt one by one. Of many, each fold gets its share, give or take a binomial's standard deviation; the
-- differences between neighbours cancel, so the shares add up to 1.
SELECT r.*,
  CASE WHEN r.sqlnb_copies < $few THEN $draw % $folds ELSE p.sqlnb_part END AS sqlnb_dealt,
  CASE
    WHEN r.sqlnb_copies < $few THEN 1 / r.sqlnb_copies
    ELSE (1 + SQRT(6 * ($folds - 1) / r.sqlnb_copies) * ($draw % 65536 / 65536 - $next_draw % 65536 / 65536)) / $folds
  END AS sqlnb_share,
  $draw AS sqlnb_draw
FROM $rows AS r
JOIN $parts AS p
  ON p.sqlnb_parts = CASE WHEN r.sqlnb_copies < $few THEN CAST(r.sqlnb_copies AS BIGINT) ELSE 0 END
