-- Each aspect's totals, its missing rows, and its sizes: how many independent draws it is worth.
-- `width` is the number of columns of a Counts feature, whose missing share is that of its cells.
-- Weights count as frequencies. The words of a document go together, so each is worth less than a row.
WITH sqlnb_aspect_sums AS (
  SELECT feature, aspect, SUM(old_n) AS old_n, SUM(old_rows) AS old_rows, SUM(new_n) AS new_n, SUM(new_rows) AS new_rows
  FROM $cells
  GROUP BY feature, aspect
)
SELECT f.feature, f.aspect, f.width, s.old_n, s.new_n, t.old_n AS old_all, t.new_n AS new_all,
  CASE WHEN f.width > 0 THEN 1 - COALESCE(s.old_rows, 0) / CAST(t.old_rows * f.width AS DOUBLE)
    WHEN s.old_rows = t.old_rows THEN 0 ELSE 1 - COALESCE(s.old_n, 0) / t.old_n END AS old_missing,
  CASE WHEN t.new_rows = 0 THEN NULL
    WHEN f.width > 0 THEN 1 - COALESCE(s.new_rows, 0) / CAST(t.new_rows * f.width AS DOUBLE)
    WHEN s.new_rows = t.new_rows THEN 0 ELSE 1 - COALESCE(s.new_n, 0) / t.new_n END AS new_missing,
  GREATEST(t.old_n, t.old_rows) * CASE WHEN f.aspect = 'items' AND f.width = 0 THEN SQRT(s.old_rows / t.old_rows) ELSE 1 END
    AS old_size,
  NULLIF(GREATEST(t.new_n, t.new_rows), 0)
    * CASE WHEN f.aspect = 'items' AND f.width = 0 THEN SQRT(s.new_rows / NULLIF(t.new_rows, 0)) ELSE 1 END AS new_size
FROM $aspects AS f
LEFT JOIN sqlnb_aspect_sums AS s ON s.feature = f.feature AND s.aspect = CASE WHEN f.width > 0 THEN 'items' ELSE f.aspect END
CROSS JOIN (SELECT * FROM sqlnb_aspect_sums WHERE feature = $target) AS t
