-- The metrics, with what the test reads: TRUE where all is well, and otherwise NULL.
SELECT *, CASE WHEN accuracy >= $floor THEN TRUE END AS is_accurate_enough
FROM $metrics
