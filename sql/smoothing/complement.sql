-- -ln P(value | any other class): a value counts for a class by being rare outside it.
SELECT
  c.feature,
  c.value,
  $weight AS weight,
  CASE
    WHEN t.n - t.$c <= 0 THEN LN(t.levels)
    WHEN c.n - c.$c <= 0 AND t.alpha = 0 THEN -$impossible
    ELSE -LN((c.n - c.$c + t.alpha) / (t.n - t.$c + t.alpha * t.levels))
  END AS $logprob
FROM $cells AS c
JOIN $totals AS t ON t.feature = c.feature
WHERE c.n > 0 OR t.alpha > 0
