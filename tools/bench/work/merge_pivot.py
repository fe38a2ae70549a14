import io

import pandas as pd

rows = "".join(f"{n},{n % 40},2024-{n % 12 + 1:02}-15,{n % 97}.5\n" for n in range(2000))
orders = pd.read_csv(io.StringIO("id,customer,day,total\n" + rows), parse_dates=["day"])
customers = pd.DataFrame({"customer": range(40), "segment": ["retail", "trade", "online", "export"] * 10})
joined = orders.merge(customers, on="customer").assign(quarter=lambda df: df["day"].dt.quarter)
print(joined.pivot_table(index="segment", columns="quarter", values="total", aggfunc="mean").round(1))
