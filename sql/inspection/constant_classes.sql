-- For each Gaussian feature that is constant in some classes but not in all: the value of the largest such class, the
-- weight of the constant classes that have this value, and the weight of the classes that vary.
WITH sqlnb_classes AS (
  SELECT feature, n, mean, $is_constant AS is_constant FROM $counts WHERE feature IN ($features)
),
sqlnb_ranked AS (
  SELECT *, FIRST_VALUE(mean) OVER (
    PARTITION BY feature ORDER BY CASE WHEN is_constant THEN n ELSE 0 END DESC, mean
  ) AS held
  FROM sqlnb_classes
)
SELECT feature, MIN(held),
  SUM(CASE WHEN is_constant AND ABS(mean - held) <= $rounding * ABS(held) THEN n END),
  SUM(CASE WHEN NOT is_constant THEN n END)
FROM sqlnb_ranked
GROUP BY feature
HAVING COUNT(CASE WHEN is_constant THEN 1 END) BETWEEN 1 AND COUNT(*) - 1
