-- The evidence of several terms as one list. Each term's cells follow its `start`, and each cell has a number for each
-- class. A cell that the model lacks has zeros.
WITH sqlnb_cells AS (
  SELECT place, SUM($e) AS $e FROM $placed GROUP BY place
),
sqlnb_every_cell AS (
  SELECT p.place, COALESCE(c.$e, 0) AS $e
  FROM (SELECT UNNEST(GENERATE_SERIES(1, size)) AS place FROM (SELECT $size AS size)) AS p
  LEFT JOIN sqlnb_cells AS c ON c.place = p.place
)
SELECT FLATTEN(LIST($numbers ORDER BY place)) AS sqlnb_array FROM sqlnb_every_cell
