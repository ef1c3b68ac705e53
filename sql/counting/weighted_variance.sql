-- The weighted variance of x, whose weights add up to n, in one pass.
-- Covariances are centred as they are summed, so they keep the digits that a sum of squares would lose.
CASE WHEN MIN($x) = MAX($x) THEN 0 ELSE GREATEST(
  (COVAR_POP($w * $x, $x) - AVG($x) * COVAR_POP($w, $x)) * COUNT($x) / $n
    - POWER(COVAR_POP($w, $x) * COUNT($x) / $n, 2),
  0
) END
