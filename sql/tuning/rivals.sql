-- The probability p of each rival under trial weights, and a number from 0 to 1 that stands in for a random one.
SELECT *, odds / total AS p, ((CAST(row_id AS BIGINT) * 40503 + rival * 27145) % 65536 + 0.5e0) / 65536 AS luck
FROM $totals
