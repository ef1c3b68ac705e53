-- Priority sampling of the distinct rows, each known by the hash of its values: the heavier a row or the rarer its
-- class, the likelier it is to be picked. The hash stands in for a random number, so row order doesn't matter.
WITH sqlnb_distinct AS (
  SELECT pattern, label, SUM(weight) AS weight, COUNT(*) AS copies FROM $rows GROUP BY pattern, label
)
SELECT d.pattern, d.label, c.y, d.weight, d.copies, c.boost,
  d.weight * c.boost * 1073741824 / (d.pattern % 1073741824 + 1) AS priority
FROM sqlnb_distinct AS d
JOIN $classes AS c ON c.label = d.label
ORDER BY priority DESC, d.pattern, c.y
LIMIT $size
