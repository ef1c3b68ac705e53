-- One row for each actual class and one column for each predicted class. Labels unseen in training come last.
WITH sqlnb_square AS (
  SELECT actual AS class_no, unseen, predicted, n FROM $confusion
  UNION ALL
  SELECT class_no - 1, NULL, 0, 0 FROM $priors
)
SELECT $class AS actual, $count AS $name
FROM sqlnb_square
GROUP BY class_no, unseen
ORDER BY class_no, unseen
