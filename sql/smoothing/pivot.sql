-- The counts with one column for each class.
SELECT feature, value, SUM(n) AS n, $purity, SUM(CASE WHEN class = $label THEN n ELSE 0 END) AS $c
FROM $counts
GROUP BY feature, value
