-- The columns that the login can read, in the shape that listTables takes.
-- DISTINCT and GROUP BY have each view read once, not once for each column.
SELECT c.table_schema,
       c.table_name,
       c.table_schema = DATABASE(),
       t.table_type LIKE '%VIEW',
       IF(t.table_type LIKE '%VIEW', '', t.table_comment),
       c.column_name,
       c.data_type,
       c.column_type,
       c.column_comment,
       c.column_key = 'PRI',
       k.target_schema,
       k.target_table,
       k.target_column
FROM information_schema.columns c
JOIN (
    SELECT DISTINCT CAST(table_name AS BINARY) AS name, table_type, table_comment
    FROM information_schema.tables
    WHERE table_schema = DATABASE() AND table_type <> 'SEQUENCE'
) t ON t.name = CAST(c.table_name AS BINARY)
LEFT JOIN (
    SELECT CAST(table_name AS BINARY) AS name, column_name,
           MIN(referenced_table_schema) AS target_schema,
           MIN(referenced_table_name) AS target_table,
           MIN(referenced_column_name) AS target_column
    FROM information_schema.key_column_usage
    WHERE table_schema = DATABASE() AND referenced_table_name IS NOT NULL
    GROUP BY 1, 2
    HAVING COUNT(*) = 1
) k ON k.name = t.name AND k.column_name = c.column_name
WHERE c.table_schema = DATABASE() AND c.privileges LIKE '%select%'
ORDER BY t.name, c.ordinal_position
