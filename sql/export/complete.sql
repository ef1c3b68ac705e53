-- The counts must hold as many rows as the source. A row that came late, or was deleted, breaks that.
SELECT c.*, counted.n_rows AS counted_rows, present.n_rows AS source_rows,
  CASE WHEN counted.n_rows = present.n_rows THEN TRUE END AS counted_every_row
FROM $checks AS c
CROSS JOIN (SELECT CAST(COALESCE(SUM(n_rows), 0) AS BIGINT) AS n_rows FROM $counts WHERE feature = $target) AS counted
CROSS JOIN (SELECT COUNT(*) AS n_rows FROM $train AS sqlnb_source WHERE $weighty) AS present
