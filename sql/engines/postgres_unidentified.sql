-- A row if the table is published for replication without a replica identity, so that it refuses DELETE.
SELECT c.oid
FROM pg_class AS c
JOIN pg_namespace AS n ON n.oid = c.relnamespace
JOIN pg_publication_tables AS p ON p.schemaname = n.nspname AND p.tablename = c.relname
WHERE c.oid = TO_REGCLASS(:name) AND c.relreplident <> 'f' AND PG_GET_REPLICA_IDENTITY_INDEX(c.oid) IS NULL
