-- The rows that the settled counts don't hold yet: those from the newest time that they saw onward.
SELECT *
FROM $train AS sqlnb_source
WHERE $time >= COALESCE(
  (SELECT MAX(counted_before) FROM $settled),
  (SELECT MIN($time) FROM $train AS sqlnb_source)
) AND $wanted
