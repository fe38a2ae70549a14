import duckdb

totals = duckdb.sql("SELECT max(n) FROM (SELECT sum(i) n FROM range(10000) t(i) GROUP BY i % 50)")
assert totals is not None
print(totals.fetchall())
