-- A few sums that change when a model's tables are edited. They may differ in their last digits between runs.
SELECT *
FROM (
  SELECT COUNT(*) AS cells, SUM(n) AS n, SUM(n_rows) AS n_rows, SUM(LN(1 + ABS(mean) + variance)) AS moments
  FROM $counts
) AS c
CROSS JOIN (SELECT COUNT(*) AS classes FROM $priors) AS p
CROSS JOIN (SELECT COUNT(*) AS levels, SUM(weight + LN(1 + $cells)) AS logprobs FROM $logprobs) AS l
