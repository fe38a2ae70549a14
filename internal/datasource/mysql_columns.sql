-- The columns that the login can read, in the shape that a listing takes.
-- DISTINCT has each view read once, not once for each column.
SELECT c.table_schema,
       c.table_name,
       c.table_schema = DATABASE(),
       t.table_type LIKE '%VIEW',
       -- MariaDB shows no foreign key to a login that is granted a table column by column.
       g.name IS NOT NULL AND t.table_type NOT LIKE '%VIEW',
       IF(t.table_type LIKE '%VIEW', '', t.table_comment),
       c.column_name,
       c.column_type,
       c.column_comment,
       c.column_key = 'PRI',
       c.is_nullable = 'NO' AND t.table_type NOT LIKE '%VIEW',
       c.data_type,
       c.collation_name
FROM information_schema.columns c
JOIN (
    SELECT DISTINCT CAST(table_name AS BINARY) AS name, table_type, table_comment
    FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_type <> 'SEQUENCE'
) t ON t.name = CAST(c.table_name AS BINARY)
LEFT JOIN (
    SELECT DISTINCT CAST(table_name AS BINARY) AS name
    FROM information_schema.column_privileges
    WHERE table_schema = DATABASE() AND privilege_type = 'SELECT' AND VERSION() LIKE '%MariaDB%'
      AND grantee = CONCAT('''', REPLACE(CURRENT_USER(), '@', '''@'''), '''')
) g ON g.name = t.name
WHERE c.table_schema = DATABASE() AND c.privileges LIKE '%select%'
ORDER BY t.name, c.ordinal_position
