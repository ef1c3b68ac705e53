-- One in every few of a class's distinct rows, with all its copies. A hash chooses them, so row order doesn't matter.
SELECT sqlnb_y, sqlnb_unit, MIN($seed) AS sqlnb_seed, CAST($copies AS DOUBLE) AS sqlnb_copies,
  SUM(sqlnb_total_weight) AS sqlnb_total_weight, $values
FROM $rows
WHERE $seed % CAST($stride AS BIGINT) = 0
GROUP BY sqlnb_y, sqlnb_unit, $values
