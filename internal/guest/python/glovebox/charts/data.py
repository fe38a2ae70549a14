"""The data behind a matplotlib figure, for a client that draws charts of its own.

Axes that hold anything but one of the known kinds are "unknown": part of a chart would mislead.
"""

import re
from datetime import tzinfo
from typing import Any

import numpy as np
from matplotlib import dates
from matplotlib.category import StrCategoryConverter
from matplotlib.collections import PathCollection
from matplotlib.container import BarContainer
from matplotlib.lines import Line2D
from matplotlib.patches import Rectangle, Wedge
from matplotlib.text import Text
from matplotlib.ticker import FixedLocator

from glovebox.notebook.forms import BOX_PLOTS

_MOST_POINTS = 200_000
_UNIT = re.compile(r"\s\((.+?)\)|\[(.+?)\]")

_SUMMARY = {"min": "whislo", "first_quartile": "q1", "median": "med", "third_quartile": "q3", "max": "whishi"}

Chart = dict[str, Any]


def describe(figure: Any) -> Chart:
    """Return the chart on a figure that has been drawn."""
    parts = [_describe_axes(axes) for axes in figure.axes if axes.get_label() != "<colorbar>"]
    if len(parts) == 1:
        return parts[0]
    return {"type": "superchart", "title": figure.get_suptitle() or None, "elements": parts}


def _describe_axes(axes: Any) -> Chart:
    marks = [mark for mark in axes._children if _is_data(mark, axes)]
    chart: Chart = {"title": axes.get_title() or axes.get_title("left") or None}
    if marks and all(isinstance(mark, Wedge) for mark in marks):
        return {**chart, "type": "pie", "elements": [_slice(wedge) for wedge in marks]}
    if marks and axes.name == "rectilinear":
        for read in _boxes, _bars, _points:
            if found := read(axes, marks):
                return {**chart, **found}
    return {**chart, "type": "unknown", "elements": []}


def _is_data(mark: Any, axes: Any) -> bool:
    """Text, rules such as axhline's, and the empty lines that stand in a legend are not."""
    if isinstance(mark, Line2D):
        return mark.get_visible() and np.size(mark.get_xdata()) > 0 and mark.get_transform() == axes.transData
    return bool(mark.get_visible() and not isinstance(mark, Text))


def _labels(across: Any, up: Any) -> Chart:
    chart: Chart = {}
    for name, axis in ("x", across), ("y", up):
        unit = _UNIT.search(label := axis.get_label_text())
        chart |= {f"{name}_label": label or None, f"{name}_unit": unit and (unit[1] or unit[2])}
    return chart


def _name(artist: Any, otherwise: str) -> str:
    label = str(artist.get_label() or "_")
    return otherwise if label.startswith("_") else label


def _in_legend(axes: Any, bar: Any) -> str | None:
    """Return the one entry that has the bar's colour. seaborn names its groups nowhere else."""
    legend = axes.get_legend()
    entries = zip(legend.legend_handles, legend.get_texts(), strict=False) if legend else ()
    names = [
        text.get_text()
        for handle, text in entries
        if isinstance(handle, Rectangle) and handle.get_facecolor() == bar.get_facecolor()
    ]
    return str(names[0]) if len(names) == 1 else None


def _slice(wedge: Any) -> Chart:
    angle = round(abs(float(wedge.theta2) - float(wedge.theta1)), 4)  # matplotlib has them as float32
    return {"label": wedge.get_label(), "angle": angle, "radius": wedge.r}


def _boxes(axes: Any, marks: list[Any]) -> Chart | None:
    plots = [plot for plot in vars(axes).get(BOX_PLOTS, ()) if plot["medians"][0] in marks]
    if not plots or set(marks) - {part for plot in plots for part in plot["parts"]}:
        return None
    across = 0 if plots[0]["is_upright"] else 1
    along, other = (axes.yaxis, axes.xaxis) if across else (axes.xaxis, axes.yaxis)
    elements = [
        {
            "label": _category(along, median.get_xydata()[:, across].mean()),
            **{name: box[key] for name, key in _SUMMARY.items()},
            "outliers": list(box.get("fliers", ())),
        }
        for plot in plots
        for box, median in zip(plot["boxes"], plot["medians"], strict=True)
    ]
    return {"type": "box_and_whisker", **_labels(along, other), "elements": elements}


def _bars(axes: Any, marks: list[Any]) -> Chart | None:
    groups = [group for group in axes.containers if isinstance(group, BarContainer) and len(group)]
    others = set(marks) - {bar for group in groups for bar in group}
    if not groups or not all(_is_beside_bars(mark) for mark in others):
        return None
    upright = groups[0].orientation != "horizontal"
    along, other = (axes.xaxis, axes.yaxis) if upright else (axes.yaxis, axes.xaxis)
    elements = []
    for number, group in enumerate(groups):
        name = _name(group, _in_legend(axes, group[0]) or f"Group {number}")
        for bar in group:
            label = _category(along, bar.get_center()[0 if upright else 1])
            value = bar.get_height() if upright else bar.get_width()
            elements.append({"label": label, "group": name, "value": value})
    return {"type": "bar", **_labels(along, other), "elements": elements}


def _is_beside_bars(mark: Any) -> bool:
    """Report whether it is an error bar, or one of the empty bars that seaborn adds for a legend."""
    if isinstance(mark, Line2D):
        x, y = np.transpose(mark.get_xydata())
        return bool(len(x) == 2 and not (abs(x[0] - x[1]) > 0 and abs(y[0] - y[1]) > 0))
    return isinstance(mark, Rectangle) and mark.get_width() == mark.get_height() == 0


def _category(axis: Any, position: float) -> str:
    """Return the name of a place on an axis: its tick's, where those are names."""
    if _has_names(axis) and len(ticks := axis.get_majorticklocs()):
        nearest = int(np.abs(ticks - position).argmin())
        if abs(ticks[nearest] - position) <= 0.5:
            return str(axis.get_majorticklabels()[nearest].get_text())
    return str(_values(axis, [position])[0]) if _has_dates(axis) else f"{position:.10g}"


def _points(axes: Any, marks: list[Any]) -> Chart | None:
    if all(isinstance(mark, Line2D) for mark in marks):
        kind, series = "line", [mark.get_xydata() for mark in marks]
    elif all(isinstance(mark, PathCollection) for mark in marks):
        kind, series = "scatter", [np.ma.filled(mark.get_offsets(), np.nan) for mark in marks]
    else:
        return None
    if sum(map(len, series)) > _MOST_POINTS:
        return None
    elements = [
        {
            "label": _name(mark, f"{kind.title()} {number}"),
            "points": list(zip(_values(axes.xaxis, xy[:, 0]), _values(axes.yaxis, xy[:, 1]), strict=True)),
        }
        for number, (mark, xy) in enumerate(zip(marks, series, strict=True))
    ]
    chart = {"type": kind, **_labels(axes.xaxis, axes.yaxis), "elements": elements}
    for name, axis in ("x", axes.xaxis), ("y", axes.yaxis):
        ticks = axis.get_majorticklocs()
        chart[f"{name}_ticks"] = _values(axis, ticks) if _has_dates(axis) else [float(t) for t in ticks]
        chart[f"{name}_tick_labels"] = [label.get_text() for label in axis.get_majorticklabels()]
        chart[f"{name}_scale"] = _scale(axis)
    return chart


def _scale(axis: Any) -> str:
    if _has_dates(axis):
        return "datetime"
    return "categorical" if isinstance(axis.get_converter(), StrCategoryConverter) else str(axis.get_scale())


def _has_names(axis: Any) -> bool:
    return _scale(axis) == "categorical" or isinstance(axis.get_major_locator(), FixedLocator)


def _has_dates(axis: Any) -> bool:
    return isinstance(
        axis.get_converter(),
        dates.DateConverter | dates.ConciseDateConverter | dates._SwitchableDateConverter,
    )


def _values(axis: Any, places: Any) -> list[Any]:
    """Return what was plotted at those places: dates and names as text."""
    numbers = [float(place) for place in places]
    if _has_dates(axis) and axis.axis_name == "x" and (frequency := getattr(axis.axes, "freq", None)):
        from pandas import Period  # which plots regular dates as a count of periods

        return [Period(ordinal=int(n), freq=frequency).start_time.isoformat() for n in numbers]
    if _has_dates(axis):
        zone = axis.units if isinstance(axis.units, tzinfo) else None
        to_moment: Any = dates.num2date
        moments = [to_moment(n, zone) if np.isfinite(n) else None for n in numbers]
        return [m and (m if zone else m.replace(tzinfo=None)).isoformat() for m in moments]
    if _scale(axis) == "categorical":
        names = {place: name for name, place in axis.units._mapping.items()}
        return [names.get(n, n) for n in numbers]
    return numbers
