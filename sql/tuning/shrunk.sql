-- The held-out evidence of features that shrink toward the prior: each row is subtracted from its own count.
-- Up to a constant it is ln(1 + count / pseudo-count), so a class that a level never had needs no row.
WITH sqlnb_shrunk_counts AS (
  SELECT feature, cell, y, SUM(w) AS n FROM $cells GROUP BY feature, cell, y
),
sqlnb_shrunk_cells AS (
  SELECT c.feature, c.cell, c.y, c.n, s.slot, s.factor, s.pseudo * k.share AS pseudo
  FROM sqlnb_shrunk_counts AS c
  JOIN $settings AS s ON s.feature = c.feature
  JOIN $classes AS k ON k.y = c.y
)
SELECT r.row_id, c.y, c.slot,
  c.factor * LN(1 + GREATEST(c.n - CASE WHEN c.y = r.y THEN r.held ELSE 0 END, 0) / c.pseudo) AS evidence
FROM $cells AS r
JOIN sqlnb_shrunk_cells AS c ON c.feature = r.feature AND c.cell = r.cell
WHERE r.row_id <= $scored
