-- True, or an error where figures would be meaningless: no row has a label, or no label is one of the model's classes.
SELECT CASE WHEN COUNT(*) = 0 THEN $no_labels WHEN COUNT(unseen) = COUNT(*) THEN $no_match ELSE 1 END = 1 AS usable
FROM $confusion
