"""What the tasks of datasources share. The server's side is internal/datasource."""
