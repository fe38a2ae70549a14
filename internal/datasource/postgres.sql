-- The columns that the login can read, in the shape that listTables takes.
SELECT n.nspname,
       c.relname,
       -- A table is unqualified if its bare name finds it.
       pg_table_is_visible(c.oid)::int,
       (c.relkind IN ('v', 'm', 'f') OR EXISTS (SELECT FROM pg_inherits i WHERE i.inhrelid = c.oid))::int,
       obj_description(c.oid, 'pg_class'),
       a.attname,
       CASE t.typtype WHEN 'd' THEN t.typbasetype ELSE t.oid END,
       format_type(a.atttypid, a.atttypmod),
       col_description(c.oid, a.attnum),
       EXISTS (SELECT FROM pg_index x WHERE x.indrelid = c.oid AND x.indisprimary AND a.attnum = ANY (x.indkey))::int,
       target.nspname,
       target.relname,
       target.attname
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
JOIN pg_type t ON t.oid = a.atttypid
LEFT JOIN LATERAL (
    SELECT tn.nspname, tc.relname, ta.attname
    FROM pg_constraint k
    JOIN pg_class tc ON tc.oid = k.confrelid
    JOIN pg_namespace tn ON tn.oid = tc.relnamespace
    JOIN pg_attribute ta ON ta.attrelid = tc.oid AND ta.attnum = k.confkey[array_position(k.conkey, a.attnum)]
    WHERE k.conrelid = c.oid AND k.contype = 'f' AND NOT tc.relispartition
    LIMIT 1
) target ON true
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND NOT c.relispartition
  AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
  AND has_schema_privilege(n.oid, 'USAGE')
  AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY 3 DESC, n.nspname, c.relname, a.attnum
