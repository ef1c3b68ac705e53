-- The same for Gaussian features, at evenly spaced quantiles of each class's normal curve.
WITH sqlnb_typical AS (
  SELECT feature, n / $size AS n, mean + z * SQRT(variance) AS x
  FROM $counts AS c
  CROSS JOIN $quantiles AS q
  WHERE mean IS NOT NULL
)
SELECT t.feature, CAST(NULL AS TEXT) AS value, t.n, 0 AS chance,
  $density AS $e
FROM sqlnb_typical AS t
JOIN $logprobs AS m ON m.feature = t.feature AND m.value = $mean
JOIN $logprobs AS v ON v.feature = t.feature AND v.value = $variance
