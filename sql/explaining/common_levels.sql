-- The commonest levels of some features, with their training counts and their evidence for each class.
WITH sqlnb_levels AS (
  SELECT feature, value, SUM(n) AS n, SUM(CASE WHEN class = $positive THEN n ELSE 0 END) AS n_positive,
    COUNT(*) OVER (PARTITION BY feature) AS levels,
    ROW_NUMBER() OVER (PARTITION BY feature ORDER BY SUM(n) DESC, value) AS place
  FROM $counts
  WHERE feature IN ($features)
  GROUP BY feature, value
)
SELECT c.feature, c.value, c.levels, c.n, c.n_positive, l.weight * l.$logprob
FROM sqlnb_levels AS c
JOIN $logprobs AS l ON l.feature = c.feature AND $same_value
WHERE c.place <= $most
ORDER BY c.place
