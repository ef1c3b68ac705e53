-- One less the entropy of a token's class shares: 1 where one class has it all, 0 where all have as much.
CASE
  WHEN SUM(n) > 0 THEN 1 - (LN(SUM(n)) - SUM(CASE WHEN n > 0 THEN n * LN(n) END) / SUM(n)) / LN($classes)
  ELSE 0
END AS purity
