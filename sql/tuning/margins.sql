-- For each row and each wrong class, the rival: every slot's evidence for the rival less that for the true class.
SELECT s.row_id, k.y AS rival, $for_rival - $for_truth AS $name
FROM $evidence AS s
CROSS JOIN $classes AS k
