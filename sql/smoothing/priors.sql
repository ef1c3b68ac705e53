-- Each class's share of the training rows, and the bias that its score starts from.
WITH sqlnb_classes AS (
  SELECT class, $number AS class_no, n, n_rows, $share AS share
  FROM $counts
  WHERE feature = $target AND class IS NOT NULL
)
SELECT
  class,
  class_no,
  n,
  n_rows,
  share / SUM(share) OVER () AS prior,
  CASE WHEN share > 0 THEN LN(share / SUM(share) OVER ()) + $offset ELSE $impossible END AS bias
FROM sqlnb_classes
