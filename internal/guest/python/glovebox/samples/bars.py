"""A chart with pyplot."""

import matplotlib.pyplot as plt

plt.bar(["oak", "ash", "elm"], [140, 95, 60], label="planted")
plt.plot([120, 100, 30], marker="o", label="alive")
plt.title("Trees")
plt.xlabel("Species")
plt.ylabel("Count")
plt.legend()
plt.show()
