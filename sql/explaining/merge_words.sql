-- A word that a document repeats is listed once, with all that it contributed.
SELECT $passed, sqlnb_wording, sqlnb_amount, sqlnb_contribution * sqlnb_times AS sqlnb_contribution
FROM (
  SELECT *,
    COUNT(*) OVER (PARTITION BY sqlnb_row_id, sqlnb_feature, sqlnb_value) AS sqlnb_times,
    ROW_NUMBER() OVER (PARTITION BY sqlnb_row_id, sqlnb_feature, sqlnb_value ORDER BY sqlnb_wording) AS sqlnb_copy
  FROM $contributions
  WHERE $wanted
) AS sqlnb_copies
WHERE sqlnb_copy = 1
