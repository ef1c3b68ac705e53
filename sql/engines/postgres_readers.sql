-- The other views that read a table or view, or only those that read one column of it.
SELECT r.ev_class
FROM pg_depend AS d
JOIN pg_rewrite AS r ON r.oid = d.objid AND d.classid = TO_REGCLASS('pg_rewrite')
LEFT JOIN pg_attribute AS a ON a.attrelid = d.refobjid AND a.attnum = d.refobjsubid
WHERE d.refobjid = TO_REGCLASS(:name) AND r.ev_class <> d.refobjid AND (:column IS NULL OR a.attname = :column)
