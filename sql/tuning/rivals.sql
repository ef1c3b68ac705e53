-- The probability p of each rival under trial weights, and a number from 0 to 1 that stands in for a random one.
WITH sqlnb_odds AS (
  SELECT row_id, rival, EXP(LEAST(GREATEST($score, -40), 200)) AS odds FROM $margins
),
sqlnb_totals AS (
  SELECT row_id, 1 + SUM(odds) AS total FROM sqlnb_odds GROUP BY row_id
)
SELECT m.*, t.total, EXP(LEAST(GREATEST($score, -40), 200)) / t.total AS p,
  ((CAST(m.row_id AS BIGINT) * 40503 + m.rival * 27145) % 65536 + 0.5e0) / 65536 AS luck
FROM $margins AS m
JOIN sqlnb_totals AS t ON t.row_id = m.row_id
