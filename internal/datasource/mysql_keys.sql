-- Foreign keys within the database, in the shape that a listing takes.
SELECT constraint_name, table_schema, table_name, column_name, referenced_table_schema, referenced_table_name, referenced_column_name
FROM information_schema.key_column_usage
WHERE table_schema = DATABASE() AND referenced_table_schema = DATABASE()
ORDER BY CAST(table_name AS BINARY), CAST(constraint_name AS BINARY), ordinal_position
