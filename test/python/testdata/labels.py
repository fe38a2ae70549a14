"""Integer labels survive in results and in saved frames, and row numbers don't. Runs in a sandbox."""

import pandas as pd
import pyarrow as pa

from glovebox import frames, values

d = pd.DataFrame({"g": list("abcab"), "v": [3, 1, 2, 5, None], "k": [0, 0, 0, 1, 2], "l": [[1, 2]] * 5})
y = pd.DataFrame({"v": [3, 1, 2]}, index=[2021, 2022, 2023])

ROW_NUMBERS = """
d
d[d.v>1]
d.sort_values('v')
d.tail(2)
d.iloc[::-1]
d.dropna()
d.sample(3,random_state=1)
d.nlargest(2,'v')
d.v.nlargest(2)
d.v.sort_values()
d.drop_duplicates('g')
d.drop([1])
d.loc[[3,1]]
d.loc[1:3]
d.query('v>1').copy().assign(z=1).rename(columns={'g':'h'})
d.groupby('g').head(1)
pd.concat([d,d])
pd.concat([d[d.v>2],d.tail(1)]).sort_index()
d.explode('l')
d[d.v>1].v*2
d[d.v>1][['g']].join(d.v)
pd.concat([d[d.v>1].g,d[d.v>1].v],axis=1)
d[d.v>1].groupby('g').v.transform('sum')
d[d.v>1].apply(lambda r:r.k,axis=1)
d[d.v>1].g.str.upper()
d.merge(d,on='g').sort_values('v_x')
d.groupby('g').v.sum().reset_index().sort_values('v')
d[d.v>1].v+d.v
d[d.v>1].groupby('g').filter(lambda x:True)
d.v.dropna()
d.v.mode()
d[d.v>1].groupby('g').v.cumsum()
d.groupby('g',group_keys=False).apply(lambda x:x.head(1))
pd.DataFrame({'a':d[d.v>1].v,'b':d[d.v>1].k})
d[d.v>1].round(1).astype({'k':float}).fillna(0)
d.iloc[[1]]
d.k.drop_duplicates()
d.sort_values('v').v.rolling(2).sum()
d.v.nsmallest(2,keep='all')
d.groupby('g').nth(0)
"""
LABELS = """
pd.Series([2,2,2,0,1,1]).value_counts()
pd.Series([0,0,0,1,1,2]).value_counts()
pd.Series([2,2,2,0,1,1]).value_counts().sort_index()
pd.Series([0,0,0,1,1,2]).value_counts(normalize=True).to_frame()
pd.Series([0,0,0]).value_counts()
y
y.sort_values('v')
y[y.v>1]
y.v
pd.Series({1:'a',2:'b'})
pd.Series([1,2],index=range(2020,2022))
d.groupby(d.k.values).v.sum()
pd.Series([5,6],index=[10,20]).head(1)
pd.concat([y,d[['v']]])
d.set_axis(d.index+1)
pd.Series([1,2,3],index=[2,0,1])
pd.DataFrame({2021:[1],2022:[2]}).sum()
pd.DataFrame({2021:[1],2022:[2]}).T
pd.cut(d.k,2,labels=False).rename(None).value_counts()
pd.Series([0,1,1,2]).value_counts(sort=False)
d.set_index('k').rename_axis(None).v
d.reindex([7,8])
"""


def shows_labels(data):
    result = values.plain(data)
    return isinstance(result, dict) or (isinstance(result[0], dict) and "index" in result[0])


def main():
    wrong = []
    for expression in ROW_NUMBERS.strip().splitlines() + LABELS.strip().splitlines():
        data = eval(expression)
        stored = frames.read(pa.py_buffer(frames.serialize(frames.to_table(data))))
        shown = [shows_labels(data), "index" in frames.visible(stored).column_names]
        if {*shown, shows_labels(frames.to_pandas(stored))} != {f"\n{expression}\n" in LABELS}:
            wrong.append(expression)
    return wrong
