-- The held-out evidence of any other counted feature. `side` is -1 for the complement model, which counts the
-- other classes. A level that only the held-out row has is unseen, and gives none.
WITH sqlnb_plain_counts AS (
  SELECT feature, cell, y, SUM(w * x) AS n FROM $cells WHERE cell IS NOT NULL AND x IS NOT NULL GROUP BY feature, cell, y
),
sqlnb_plain_levels AS (
  SELECT feature, cell, SUM(n) AS seen FROM sqlnb_plain_counts GROUP BY feature, cell
),
sqlnb_plain_sides AS (
  SELECT l.feature, l.cell, l.seen, k.y, k.share, s.slot, s.factor, s.alpha, s.shrink, s.side,
    CASE WHEN s.side = 1 THEN COALESCE(c.n, 0) ELSE l.seen - COALESCE(c.n, 0) END AS n
  FROM sqlnb_plain_levels AS l
  JOIN $settings AS s ON s.feature = l.feature
  CROSS JOIN $classes AS k
  LEFT JOIN sqlnb_plain_counts AS c ON c.feature = l.feature AND c.cell = l.cell AND c.y = k.y
),
sqlnb_plain_cells AS (
  SELECT *, alpha * (1 - shrink + shrink * $class_count * share) AS pseudo,
    SUM(n) OVER (PARTITION BY feature, y) AS total, COUNT(*) OVER (PARTITION BY feature, y) AS levels
  FROM sqlnb_plain_sides
)
SELECT r.row_id, c.y, c.slot,
  c.factor * c.side * r.x * LN(
    (GREATEST(c.n - CASE WHEN (c.y = r.y) = (c.side = 1) THEN r.held * r.x ELSE 0 END, 0) + c.pseudo)
    / (c.total + c.pseudo * c.levels)
  ) AS evidence
FROM $cells AS r
JOIN sqlnb_plain_cells AS c ON c.feature = r.feature AND c.cell = r.cell
WHERE r.row_id <= $scored AND c.seen > r.held * r.x * 1.000001
