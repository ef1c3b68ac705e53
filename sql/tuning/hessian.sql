-- The Hessian's diagonal (line -2), and its lines (0 and up), which are estimated from the pairs that weigh most in it.
SELECT -2, 0, 0, SUM(curvature * $name * $name) FROM $scored
UNION ALL
SELECT line, 0, 0, SUM(margin * $name) FROM $lines GROUP BY line
