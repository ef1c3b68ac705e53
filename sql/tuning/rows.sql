-- The rows that the weights are fitted on, once for each class that is not their own.
SELECT s.row_id, s.y, k.y AS rival, s.w FROM $rows AS s JOIN $classes AS k ON k.y <> s.y
