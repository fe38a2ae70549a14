"""What internal/datasource runs in sandboxes. The modules with a function run are its tasks."""
