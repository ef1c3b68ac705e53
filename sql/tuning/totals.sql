-- Each class's rows and weight, and for each column a sum that tells it from the others.
SELECT COUNT(*), SUM(r.weight), SUM(r.weight * $mark)
FROM $rows AS r
JOIN $classes AS c ON c.label = r.label
GROUP BY c.y
ORDER BY c.y
