"""Imports every library that can be loaded ahead, and describes all that loading them early could change."""

# ruff: noqa: E402
import sys

preloaded = "statsmodels.api" in sys.modules

import gc
import io
import os
import random
import tempfile
import warnings

import duckdb
import joblib
import matplotlib
import numpy as np
import openpyxl
import pandas as pd
import plotly.express as px
import scipy.stats
import sklearn.ensemble
import statsmodels.api as sm

x = np.arange(40.0).reshape(20, 2) % 7
workbook = openpyxl.Workbook()
workbook.save(io.BytesIO())
forest = sklearn.ensemble.RandomForestRegressor(3, n_jobs=2, random_state=0)
state = {
    "filters": sorted(map(str, warnings.filters)),
    "variables": sorted(name for name in vars(os)["envi" + "ron"] if name != "COLD"),
    "rcParams": str(matplotlib.rcParams),
    "figures": matplotlib.pyplot.get_fignums(),
    "pandas": str(pd.options.d),
    "numpy": str([np.geterr(), np.get_printoptions()]),
    "sklearn": str(sklearn.get_config()),
    "duckdb": duckdb.sql("SELECT name, value FROM duckdb_settings()").fetchall(),
    "tables": duckdb.sql("SHOW ALL TABLES").fetchall(),
    "temporary": tempfile.gettempdir(),
    "jobs": [type(joblib.parallel.get_active_backend()[0]).__name__, joblib.effective_n_jobs(2)],
    "forest": forest.fit(x, x[:, 0]).score(x, x[:, 0]),
    "fit": sm.OLS(x[:, 0], x[:, 1]).fit().rsquared,
    "plotly": px.bar(x=["a"], y=[1]).to_json(),
}

gc.unfreeze()
found = gc.get_objects()
draws = [each.random() for each in found if type(each) is random.Random]
for bits in (each for each in found if type(each) in (np.random.PCG64, np.random.MT19937)):
    if bits.seed_seq and bits.seed_seq.entropy > 2**64:  # and so not a seed that its library chose
        draws.append(bits.random_raw())
draws.append(np.random.random())
draws += [
    duckdb.sql("SELECT random()").fetchone()[0],
    scipy.stats.norm.rvs(),
    next(tempfile._get_candidate_names()),
]
{"preloaded": preloaded, "state": state, "draws": list(map(str, draws))}
