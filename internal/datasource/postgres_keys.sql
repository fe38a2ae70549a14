-- Foreign keys, in the shape that a listing takes.
-- A table shows the rows of its partitions and of the tables that inherit from it, so their keys count as its own.
WITH RECURSIVE holder AS (
    SELECT oid AS key, conrelid AS oid FROM pg_constraint WHERE contype = 'f'
    UNION
    SELECT holder.key, i.inhparent FROM holder JOIN pg_inherits i ON i.inhrelid = holder.oid
)
SELECT k.oid, n.nspname, c.relname, a.attname, tn.nspname, tc.relname, ta.attname
FROM pg_constraint k
CROSS JOIN LATERAL unnest(k.conkey, k.confkey) WITH ORDINALITY AS pair (own, target, position)
JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = pair.own
JOIN pg_attribute ta ON ta.attrelid = k.confrelid AND ta.attnum = pair.target
JOIN holder ON holder.key = k.oid
JOIN pg_class c ON c.oid = holder.oid AND NOT c.relispartition
JOIN pg_class tc ON tc.oid = coalesce(pg_partition_root(k.confrelid), k.confrelid)
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_namespace tn ON tn.oid = tc.relnamespace
WHERE k.conparentid = 0
  -- An heir may have columns that its ancestor lacks.
  AND ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = k.conrelid AND attnum = ANY (k.conkey))
      <@ ARRAY(SELECT attname FROM pg_attribute WHERE attrelid = c.oid)
  -- A parent that the login can't read has no rule, and without keys of its own it leads to none.
  AND (has_schema_privilege(tn.oid, 'USAGE') AND has_any_column_privilege(tc.oid, 'SELECT')
       OR EXISTS (SELECT FROM holder onward WHERE onward.oid = tc.oid))
ORDER BY k.oid, c.oid, pair.position
