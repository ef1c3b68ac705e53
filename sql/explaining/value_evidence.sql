-- How often each value occurs, what one occurrence says about each class, and the information that smoothed counts
-- of that size would show by chance. In documents scaled to unit length, an occurrence is less than a whole count.
WITH sqlnb_occurrences AS (
  SELECT feature, value, SUM(c.n) AS total,
    CASE WHEN $unit THEN SUM(c.n_rows) * MIN(t.n / t.n_rows) ELSE SUM(c.n) END AS n
  FROM $counts AS c
  CROSS JOIN $classes AS t
  WHERE $wanted
  GROUP BY feature, value
  HAVING SUM(c.n) > 0
)
SELECT l.feature, l.value, o.n,
  $by_chance * POWER(LEAST(l.weight, 1), 2) * ($size - 1) * o.n / 2
    / POWER(GREATEST(o.n + $alpha * $size, 1), 2) AS chance,
  o.total / o.n * l.weight * l.$logprob AS $e
FROM sqlnb_occurrences AS o
JOIN $logprobs AS l ON l.feature = o.feature AND $same_value
