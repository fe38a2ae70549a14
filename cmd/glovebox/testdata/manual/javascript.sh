example_js() { run_on_sales nodejs | has '"result":{"North":140,"South":250}'; }
