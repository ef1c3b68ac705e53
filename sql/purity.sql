-- One less the entropy of a token's class shares: 1 where one class has it all, 0 where all have as much.
COALESCE(
  1 - (LN(SUM(CASE WHEN n > 0 THEN n END)) - SUM(CASE WHEN n > 0 THEN n * LN(n) END) / SUM(CASE WHEN n > 0 THEN n END))
    / LN($classes),
  0
) AS purity
