import matplotlib.pyplot as plt

plt.bar(["Jan", "Feb", "Mar"], [12000, 15000, 18000])
plt.title("Sales")
plt.ylabel("USD")
