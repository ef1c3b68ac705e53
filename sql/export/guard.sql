-- Stop here unless the counts make a model.
SELECT training_rows, classes
FROM $checks
WHERE CASE
  WHEN has_training_rows IS NULL THEN $no_rows
  WHEN has_rival_classes IS NULL THEN $one_class
  WHEN knows_every_class IS NULL THEN $new_class
  ELSE 1
END = 1
