"""SQL over pandas with DuckDB, which loads its time zones and its bridges on first use."""

import duckdb
import pandas as pd

with duckdb.connect(config={"threads": 1}) as database:
    database.register("trees", pd.DataFrame({"species": ["oak", "ash"], "count": [140, 95]}))
    totals = database.sql("SELECT species, sum(count), now() FROM trees GROUP BY species")
    totals.df()
    database.from_arrow(totals.to_arrow_table()).fetchall()
