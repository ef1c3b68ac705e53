-- Scale each class's counts to the mean of the classes' totals, so that smoothing treats small and large ones alike.
SELECT c.feature, c.value, c.class, c.n * s.scale AS n, s.scale
FROM $counts AS c
JOIN (
  SELECT feature, class, SUM(SUM(n)) OVER (PARTITION BY feature) / $classes / SUM(n) AS scale
  FROM $counts
  WHERE $sized_by AND n > 0
  GROUP BY feature, class
) AS s ON s.feature = c.feature AND s.class = c.class
