-- The columns that the login can read, in the shape that a listing takes.
WITH RECURSIVE base AS ( -- each type, with what it is beneath any domains
    SELECT oid AS declared, oid, -1 AS typmod FROM pg_type WHERE typtype <> 'd'
    UNION ALL
    SELECT d.oid, base.oid, greatest(d.typtypmod, base.typmod) FROM pg_type d JOIN base ON d.typbasetype = base.declared
)
SELECT n.nspname,
       c.relname,
       -- A table is unqualified if its bare name finds it.
       pg_table_is_visible(c.oid)::int,
       (c.relkind IN ('v', 'm', 'f') OR EXISTS (SELECT FROM pg_inherits i WHERE i.inhrelid = c.oid))::int,
       0,
       obj_description(c.oid, 'pg_class'),
       a.attname,
       format_type(t.oid, greatest(a.atttypmod, base.typmod)),
       col_description(c.oid, a.attnum),
       EXISTS (SELECT FROM pg_index x WHERE x.indrelid = c.oid AND x.indisprimary AND a.attnum = ANY (x.indkey))::int,
       (a.attnotnull AND c.relkind <> 'f')::int,
       t.oid,
       t.typname,
       CASE t.typcategory WHEN 'A' THEN t.typelem ELSE 0 END,
       CASE t.typtype WHEN 'e' THEN (SELECT json_agg(enumlabel ORDER BY enumsortorder) FROM pg_enum WHERE enumtypid = t.oid) END,
       -- As JSON, since the columns that say a locale differ from release to release.
       CASE WHEN a.attcollation NOT IN (0, 100) THEN (SELECT to_json(o) FROM pg_collation o WHERE o.oid = a.attcollation) END
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
JOIN base ON base.declared = a.atttypid
JOIN pg_type t ON t.oid = base.oid
WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f')
  AND NOT c.relispartition
  AND n.nspname <> 'information_schema' AND n.nspname !~ '^pg_'
  AND has_schema_privilege(n.oid, 'USAGE')
  AND has_column_privilege(c.oid, a.attnum, 'SELECT')
ORDER BY 3 DESC, n.nspname, c.relname, a.attnum
