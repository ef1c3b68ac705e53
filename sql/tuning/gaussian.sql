-- The held-out evidence of Gaussian features: each row is taken out of its class's mean and variance.
-- Numbers are standardised first, so a class that is left with none takes mean 0 and variance 1.
WITH sqlnb_centres AS (
  SELECT feature, SUM(w * x) / SUM(w) AS centre FROM $numbers WHERE x IS NOT NULL GROUP BY feature
),
sqlnb_scales AS (
  SELECT r.feature, c.centre, SQRT(SUM(w * (x - centre) * (x - centre)) / SUM(w)) AS scale
  FROM $numbers AS r
  JOIN sqlnb_centres AS c ON c.feature = r.feature
  WHERE x IS NOT NULL
  GROUP BY r.feature, c.centre
),
sqlnb_standard AS (
  SELECT r.row_id, r.y, r.w, r.held, r.feature, (r.x - s.centre) / s.scale + 1e-100 AS z
  FROM $numbers AS r
  JOIN sqlnb_scales AS s ON s.feature = r.feature
  WHERE r.x IS NOT NULL AND s.scale > 1e-45 AND s.scale > 1e-10 * ABS(s.centre)
),
sqlnb_sums AS (
  SELECT feature, y, SUM(w) AS n, SUM(w * z) AS total, SUM(w * z * z) AS squares FROM sqlnb_standard GROUP BY feature, y
),
sqlnb_class_sums AS (
  SELECT s.feature, k.y, s.slot, s.factor, COALESCE(m.n, 0) AS n, m.total, m.squares
  FROM $settings AS s
  CROSS JOIN $classes AS k
  LEFT JOIN sqlnb_sums AS m ON m.feature = s.feature AND m.y = k.y
),
sqlnb_pairs AS (
  SELECT r.row_id, c.y, c.slot, c.factor, r.z, c.n, c.total, c.squares, CASE WHEN c.y = r.y THEN r.held ELSE 0 END AS h
  FROM sqlnb_standard AS r
  JOIN sqlnb_class_sums AS c ON c.feature = r.feature
  WHERE r.row_id <= $scored
),
sqlnb_rest AS (
  SELECT row_id, y, slot, factor, z,
    CASE WHEN n > h * 1.000001 THEN (total - h * z) / (n - h) ELSE 0 END AS mean,
    CASE WHEN n > h * 1.000001 THEN (squares - h * z * z) / (n - h) ELSE 1 END AS square
  FROM sqlnb_pairs
),
sqlnb_normals AS (
  SELECT row_id, y, slot, factor, z - mean AS gap, GREATEST(square - mean * mean, 0) + 1e-9 AS variance FROM sqlnb_rest
)
SELECT row_id, y, slot, factor * GREATEST(-0.5 * (LN(variance) + gap * gap / variance), -1000) AS evidence
FROM sqlnb_normals
