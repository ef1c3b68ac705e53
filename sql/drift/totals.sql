-- Each aspect's totals, its missing share, and its sizes: how many independent draws it is worth.
-- Weights count as frequencies. The words of a document go together, so k of them are worth the square root of k.
-- `width` is the number of columns of a Counts feature, whose missing share is that of its cells.
WITH sqlnb_aspect_sums AS (
  SELECT feature, aspect, SUM(old_n) AS old_n, SUM(new_n) AS new_n,
    CAST(SUM(old_rows) AS DOUBLE) AS old_rows, CAST(SUM(new_rows) AS DOUBLE) AS new_rows
  FROM $cells
  GROUP BY feature, aspect
),
sqlnb_batches AS (
  SELECT old_n, old_rows, NULLIF(new_n, 0) AS new_n, NULLIF(new_rows, 0) AS new_rows
  FROM sqlnb_aspect_sums
  WHERE feature = $target
)
SELECT f.feature, f.aspect, f.width, s.old_n, s.new_n, t.old_n AS old_all, t.new_n AS new_all,
  CASE WHEN f.width > 0 THEN 1 - COALESCE(s.old_rows, 0) / t.old_rows / f.width
    WHEN s.old_rows = t.old_rows THEN 0 ELSE 1 - COALESCE(s.old_n, 0) / t.old_n END AS old_missing,
  CASE WHEN f.width > 0 THEN 1 - COALESCE(s.new_rows, 0) / t.new_rows / f.width
    WHEN s.new_rows = t.new_rows THEN 0 ELSE 1 - COALESCE(s.new_n, 0) / t.new_n END AS new_missing,
  GREATEST(t.old_n, t.old_rows)
    * CASE WHEN f.aspect = 'items' AND f.width = 0 THEN SQRT(s.old_rows / t.old_rows) ELSE 1 END AS old_size,
  GREATEST(t.new_n, t.new_rows)
    * CASE WHEN f.aspect = 'items' AND f.width = 0 THEN SQRT(s.new_rows / t.new_rows) ELSE 1 END AS new_size
FROM $aspects AS f
LEFT JOIN sqlnb_aspect_sums AS s
  ON s.feature = f.feature AND s.aspect = CASE WHEN f.width > 0 THEN 'items' ELSE f.aspect END
CROSS JOIN sqlnb_batches AS t
