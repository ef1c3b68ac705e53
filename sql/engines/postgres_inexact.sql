-- The columns of a table under whose collation different texts may be equal.
SELECT a.attname
FROM pg_attribute AS a
JOIN pg_collation AS c ON c.oid = a.attcollation
WHERE a.attrelid = TO_REGCLASS(:name) AND NOT c.collisdeterministic
