-- One row for each feature, value and class that the training rows hold.
-- Of the rows without a label only the total is kept, under a NULL class.
SELECT $part, $feature AS feature, $value AS value, $class AS class, n, n_rows, mean, variance
FROM $cells
WHERE n_rows > 0 AND ($label IS NOT NULL OR feature = $target)
