-- Each feature's number of values, its total in each class, and its settings from the spec.
SELECT feature, COUNT(*) AS levels, SUM(n) AS n, $settings, SUM($c) AS $c
FROM $cells
GROUP BY feature
