import polars as pl

df = pl.DataFrame({"shop": [n % 50 for n in range(10_000)], "amount": range(10_000)})
print(df.group_by("shop").agg(pl.col("amount").sum())["amount"].max())
