-- Foreign keys, in the shape that a listing takes. A partition's key counts as its table's.
SELECT k.oid, n.nspname, c.relname, a.attname, tn.nspname, tc.relname, ta.attname
FROM pg_constraint k
CROSS JOIN LATERAL unnest(k.conkey, k.confkey) WITH ORDINALITY AS pair (own, target, position)
JOIN pg_attribute a ON a.attrelid = k.conrelid AND a.attnum = pair.own
JOIN pg_attribute ta ON ta.attrelid = k.confrelid AND ta.attnum = pair.target
JOIN pg_class c ON c.oid = coalesce(pg_partition_root(k.conrelid), k.conrelid)
JOIN pg_class tc ON tc.oid = coalesce(pg_partition_root(k.confrelid), k.confrelid)
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_namespace tn ON tn.oid = tc.relnamespace
WHERE k.contype = 'f' AND k.conparentid = 0
  -- A parent that the login can't read has no rule, and without keys of its own it leads to none.
  AND (has_schema_privilege(tn.oid, 'USAGE') AND has_any_column_privilege(tc.oid, 'SELECT')
       OR EXISTS (SELECT FROM pg_constraint onward WHERE onward.contype = 'f' AND onward.conrelid = tc.oid))
ORDER BY k.oid, pair.position
