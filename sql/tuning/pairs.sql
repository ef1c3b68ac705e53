-- For each stem and part, what their cross would do for the model's mistakes.
--   gain: how fast the loss would fall as the cross's held-out evidence is added.
--   excess and noise: how far the mistakes gather in its cells, and how far they would by chance.
WITH sqlnb_mistakes AS (
  -- Small mistakes are thinned, and those that stay count for more.
  SELECT row_id, rival, GREATEST(w * p, $thin) AS residual, CASE WHEN w * p < $thin THEN $thin ELSE held * p END AS size
  FROM $scored
  WHERE row_id <= $rows AND w * p > $thin * luck
),
sqlnb_by_row AS (
  SELECT row_id, SUM(residual) AS residual, SUM(size) AS size FROM sqlnb_mistakes GROUP BY row_id
),
sqlnb_claims AS (
  SELECT s.row_id, s.y, s.w AS n, s.held, COALESCE(m.residual, 0) AS wanted, 0 AS unwanted, COALESCE(m.size, 0) AS size
  FROM $sample AS s
  LEFT JOIN sqlnb_by_row AS m ON m.row_id = s.row_id
  WHERE s.row_id <= $rows
  UNION ALL
  SELECT row_id, rival, 0, 0, 0, residual, size FROM sqlnb_mistakes
),
-- Grouping by one number is several times quicker than by five, so a stem's key and a part's add up to one that holds,
-- from the lowest bits: the part (6 bits), the stem (6), the class (10) and the crossed cell.
sqlnb_stem_claims AS (
  SELECT c.row_id, s.feature, s.feature * 64 + c.y * 4096 + s.cell % 274877906944 * 4194304 AS code,
    c.n, c.wanted, c.unwanted, c.wanted * c.held AS held, (c.wanted + c.unwanted) * c.size AS squares
  FROM sqlnb_claims AS c
  JOIN $cells AS s ON s.row_id = c.row_id
  WHERE s.feature >= $first_stem
),
sqlnb_parts AS (
  SELECT row_id, feature, feature + cell % 268435456 * 1009 * 4194304 AS code
  FROM $cells
  WHERE feature < $parts AND row_id <= $rows
),
sqlnb_crossed AS (
  SELECT s.code + p.code AS code, SUM(n) AS n, SUM(wanted) AS wanted, SUM(unwanted) AS unwanted, SUM(held) AS held,
    SUM(squares) AS squares
  FROM sqlnb_stem_claims AS s
  JOIN sqlnb_parts AS p ON p.row_id = s.row_id AND p.feature < s.feature
  GROUP BY s.code + p.code
)
SELECT code % 4096 AS pair,
  SUM(
    CASE WHEN wanted > 0 THEN wanted * LN(1 + GREATEST(n - held / wanted, 0) / ($pseudo * k.share)) ELSE 0 END
    - unwanted * LN(1 + n / ($pseudo * k.share))
  ) AS gain,
  SUM(((wanted - unwanted) * (wanted - unwanted) - squares) / (squares + 2)) AS excess,
  SUM(squares * squares / ((squares + 2) * (squares + 2))) AS noise
FROM sqlnb_crossed AS c
JOIN $classes AS k ON k.y * 4096 = code % 4194304 - code % 4096
WHERE squares > 0
GROUP BY code % 4096
