-- The rows that the weights are fitted on, once for each class that is not their own.
SELECT s.row_id, s.y, k.y AS rival, s.w, s.held
FROM $sample AS s
JOIN $classes AS k ON k.y <> s.y
WHERE s.row_id <= $scored
