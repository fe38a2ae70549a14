"""Total the sales of each region, and draw them.

glovebox run examples/sales_chart.py --data examples/sales.csv
"""

import matplotlib.pyplot as plt
import pandas as pd

sales = pd.read_csv("sales.csv")
totals = sales.groupby("region")["revenue"].sum().sort_values(ascending=False)

for region, revenue in totals.items():
    print(f"{region:<14}{revenue:>12,.2f}")
print(f"{'Total':<14}{totals.sum():>12,.2f}")

figure, axes = plt.subplots(figsize=(8, 4.5), dpi=120, layout="constrained")
bars = axes.bar(totals.index, totals, width=0.62, color="#9db8e8")
bars[0].set_color("#2f5fc4")
axes.bar_label(bars, [f"${revenue / 1000:,.0f}k" for revenue in totals], padding=4, fontsize=11)
axes.set_title("Revenue by region, 2025", loc="left", fontsize=15, fontweight="bold", pad=14)
axes.spines[["top", "right", "left"]].set_visible(False)
axes.spines["bottom"].set_color("#c8ccd4")
axes.tick_params(length=0, labelsize=11, pad=8)
axes.set_yticks([])
axes.margins(y=0.1)
plt.show()
