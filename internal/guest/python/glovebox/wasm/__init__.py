"""The runner's host in Pyodide, where there is no process of its own, no thread and no socket."""
