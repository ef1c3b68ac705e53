-- The picked rows with their values. A row lighter than its class's cut was picked by luck, and stands for one
-- observation; a heavier one was sure to be picked, and is scaled to match.
WITH sqlnb_weighted AS (
  SELECT pattern, label, y, weight,
    CAST(ROW_NUMBER() OVER (ORDER BY pattern, y) AS INT) AS row_id,
    GREATEST(weight, $cut / boost) / GREATEST($unit, $cut / boost) AS w
  FROM $picked
)
SELECT DISTINCT p.row_id, p.y, p.w, p.weight,
  LEAST(p.w, $most_held) AS held, LEAST(p.weight, $most_held * $unit) AS own, $value
FROM $rows AS r
JOIN sqlnb_weighted AS p ON p.pattern = r.pattern AND p.label = r.label
