"""Figures with plotly, which loads a module for nearly every property."""

import warnings

import pandas as pd
import plotly.express as px
from _plotly_utils import optional_imports

trees = pd.DataFrame({"species": ["oak", "ash"], "count": [140, 95]})
with warnings.catch_warnings():  # one of those modules adds filters
    for draw in px.bar, px.line, px.scatter:
        draw(trees, x="species", y="count", color="species", title="Trees").to_json()
optional_imports._not_importable.clear()  # a run may have packages that a template lacks
