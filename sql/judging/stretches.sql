-- Cut time into stretches, numbered from 0, of about as many rows each. The rows of one moment stay together, so where
-- one moment has more rows than a stretch should, each stretch gets as many moments instead.
SELECT sqlnb_moment,
  CASE
    WHEN MAX(n) OVER () * $count <= SUM(n) OVER ()
    THEN FLOOR((SUM(n) OVER (ORDER BY sqlnb_moment) - n) * $count / SUM(n) OVER ())
    ELSE CEIL(ROW_NUMBER() OVER (ORDER BY sqlnb_moment) * $count / COUNT(*) OVER ()) - 1
  END AS sqlnb_stretch
FROM (SELECT sqlnb_moment, COUNT(*) AS n FROM $rows WHERE sqlnb_moment IS NOT NULL GROUP BY sqlnb_moment) AS sqlnb_moments
