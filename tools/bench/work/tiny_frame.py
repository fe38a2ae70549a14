import pandas as pd

print(pd.DataFrame({"amount": [1, 2, 3]})["amount"].sum())
