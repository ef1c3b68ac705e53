-- ln P(value | class), with a pseudo-count added to every cell.
-- The pseudo-count is alpha, or for a feature that shrinks, alpha shared out by class size.
SELECT
  c.feature,
  c.value,
  $weight AS weight,
  CASE
    WHEN t.$c = 0 THEN -LN(t.levels)
    WHEN c.$c = 0 AND t.alpha = 0 THEN $impossible
    ELSE LN(
      (c.$c + t.alpha * (1 - t.shrink + t.shrink * $classes * t.$c / t.n))
      / (t.$c + t.alpha * (1 - t.shrink + t.shrink * $classes * t.$c / t.n) * t.levels)
    )
  END AS $logprob
FROM $cells AS c
JOIN $totals AS t ON t.feature = c.feature
WHERE c.n > 0 OR t.alpha > 0
