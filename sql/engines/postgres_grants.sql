-- What others than its owner may do with a table or view. A NULL role is everyone.
SELECT a.privilege_type, r.rolname
FROM pg_class AS c
CROSS JOIN ACLEXPLODE(c.relacl) AS a
LEFT JOIN pg_roles AS r ON r.oid = a.grantee
WHERE c.oid = TO_REGCLASS(:name) AND a.grantee <> c.relowner
