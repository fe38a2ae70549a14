"""Results as JSON."""

import datetime
import json
import sys
from collections import deque
from collections.abc import KeysView, Mapping, Set, ValuesView
from math import isfinite
from typing import Any

MAX_DEPTH = 200
# Past these, the last expression of a cell is a preview: it is often there by accident.
PREVIEW_ROWS = 100
PREVIEW_ELEMENTS = 1_000_000

_STATISTICS = ("scipy.", "statsmodels.", "numpy.", "sklearn.")
_AS_THEY_ARE = frozenset({str, int, bool, type(None)})
_BASES: dict[type, Any] = {str: str.__str__, int: int.__int__, float: float.__float__}  # as for an Enum
_to_json = json.JSONEncoder(ensure_ascii=False, separators=(",", ":"), check_circular=False).encode


class _UnfitError(Exception):
    """A value that JSON can't hold. The path grows as the error unwinds."""

    def __init__(self, problem: str) -> None:
        self.problem = problem
        self.path: list[object] = []


class _TooDeepError(Exception):
    pass


def encode(value: object, *, lenient: bool, limit: int) -> bytes:
    """Return the value as JSON. What has no JSON form is its repr if lenient, or a TypeError."""
    try:
        converted = plain(value, lenient=lenient)
    except _UnfitError as unfit:
        path = "result" + "".join(f"[{step!r}]" for step in reversed(unfit.path))
        raise TypeError(
            f"{path} {unfit.problem}: return numbers, strings, dates, lists, dicts or DataFrames"
        ) from None
    except _TooDeepError:
        if not lenient:
            raise ValueError(
                f"the result contains itself, or is nested more than {MAX_DEPTH} levels deep"
            ) from None
        converted = repr(value)
    data = _to_json(converted).encode("utf-8", "replace")
    if len(data) > limit:
        size = f"{limit >> 20} MiB" if limit % (1 << 20) == 0 else f"{limit} bytes"
        raise ValueError(
            f"the result is {len(data)} bytes of JSON, over the result limit of {size}: "
            "return less, write a file, or use save_dataframe"
        )
    return data


def encode_arguments(arguments: dict[str, Any], function: str) -> bytes:
    """Return the arguments of a tool call as JSON."""
    try:
        return _to_json(plain(arguments, lenient=False)).encode("utf-8", "replace")
    except _UnfitError as unfit:
        name, *steps = reversed(unfit.path)
        path = f"{name}" + "".join(f"[{step!r}]" for step in steps)
        raise TypeError(
            f"{function}: {path} {unfit.problem}: pass numbers, strings, dates, lists, dicts or DataFrames"
        ) from None
    except _TooDeepError:
        raise ValueError(
            f"an argument contains itself, or is nested more than {MAX_DEPTH} levels deep"
        ) from None


def plain(value: Any, *, lenient: bool = True, depth: int = 0) -> Any:
    """Return the value as None, booleans, finite numbers, strings, lists and dicts."""
    kind = type(value)
    if kind in _AS_THEY_ARE:
        return value
    if kind is float:
        return value if isfinite(value) else None
    if kind is list or kind is tuple:
        return _list(value, lenient, depth)
    if kind is dict:
        return _dict(value, lenient, depth)
    simpler = _simplify(value, preview=lenient)
    if simpler is not value:
        return plain(simpler, lenient=lenient, depth=depth)
    if lenient:
        return describe(value)
    raise _UnfitError(f"is of type {kind.__name__}, which has no JSON form")


def describe(value: Any) -> str:
    """Return the value's repr, or where that would hide a table, the table."""
    if (styles := sys.modules.get("pandas.io.formats.style")) and isinstance(value, styles.Styler):
        return str(value.to_string(max_rows=PREVIEW_ROWS, delimiter="  "))
    return repr(value)


def _list(items: Any, lenient: bool, depth: int) -> list[Any]:
    if depth >= MAX_DEPTH:
        raise _TooDeepError
    converted: list[Any] = []
    try:
        for item in items:
            as_is = type(item) in _AS_THEY_ARE
            converted.append(item if as_is else plain(item, lenient=lenient, depth=depth + 1))
    except _UnfitError as unfit:
        unfit.path.append(len(converted))
        raise
    return converted


def _dict(items: dict[Any, Any], lenient: bool, depth: int) -> dict[str, Any] | str:
    if depth >= MAX_DEPTH:
        raise _TooDeepError
    converted: dict[str, Any] = {}
    for key, item in items.items():
        name = key if type(key) is str else _key(key, lenient)
        if name in converted:
            if lenient:
                return repr(items)
            raise _UnfitError(f"has two keys that are both {name!r} in JSON")
        try:
            as_is = type(item) in _AS_THEY_ARE
            converted[name] = item if as_is else plain(item, lenient=lenient, depth=depth + 1)
        except _UnfitError as unfit:
            unfit.path.append(key)
            raise
    return converted


def _key(key: object, lenient: bool) -> str:
    try:
        name = plain(key, lenient=lenient)
    except _UnfitError:
        name = []
    if isinstance(name, str):
        return name
    if not isinstance(name, list | dict):
        return _to_json(name)
    if lenient:
        return repr(key)
    raise _UnfitError(f"has a key of type {type(key).__name__}, which JSON can't have")


def _simplify(value: Any, *, preview: bool) -> Any:
    """Return a value of a more basic type, or the value itself if there is none."""
    # A library that isn't loaded can't have made the value.
    if "pandas" in sys.modules and (simpler := _from_pandas(value, preview)) is not value:
        return simpler
    if (numpy := sys.modules.get("numpy")) and isinstance(value, numpy.ndarray | numpy.generic):
        return repr(value) if preview and value.size > PREVIEW_ELEMENTS else _from_numpy(value, numpy)
    if (decimal := sys.modules.get("decimal")) and isinstance(value, decimal.Decimal):
        return format(value, "f" if abs(value.adjusted()) < 100 else "") if value.is_finite() else None
    if (array := sys.modules.get("array")) and isinstance(value, array.array):
        return value.tolist()
    if preview and str(type(value).__module__).startswith(_STATISTICS) and (fields := _fields(value)):
        return fields
    return _from_standard_type(value)


def _fields(result: Any) -> dict[str, Any]:
    """Return a library's result by the names of its fields, which a list would lose."""
    if isinstance(result, tuple) and hasattr(result, "_asdict"):
        return {name: field for name, field in result._asdict().items() if not name.startswith("_")}
    return {}


def _from_standard_type(value: Any) -> Any:
    if isinstance(value, datetime.date | datetime.time):
        return value.isoformat()
    if isinstance(value, datetime.timedelta):
        return iso_duration(value)
    for base, convert in _BASES.items():
        if isinstance(value, base):
            return convert(value)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, list | tuple | deque | KeysView | ValuesView):
        return list(value)
    if isinstance(value, Set):
        try:
            return sorted(value)  # the same on every run, whatever the hash salt
        except TypeError:
            return list(value)
    return value


def _from_numpy(value: Any, numpy: Any) -> Any:
    kind = value.dtype.kind
    if isinstance(value, numpy.ndarray):
        # tolist() would turn nanoseconds into plain integers.
        return (list(value) if value.ndim else value[()]) if kind in "mM" else value.tolist()
    if kind in "mM" and numpy.isnat(value):
        return None
    if kind == "M":
        moment = value.item()  # an integer, if datetime can't hold it
        return moment if isinstance(moment, datetime.date) else str(value).removesuffix(".000000000")
    if kind == "m":
        return value.astype("timedelta64[us]").item()
    if kind == "f":
        return float(value)
    return value if kind == "c" else value.item()


def _from_pandas(value: Any, preview: bool) -> Any:
    pandas = sys.modules["pandas"]
    if value is pandas.NA or value is pandas.NaT:
        return None
    if isinstance(value, pandas.Period | pandas.Interval):
        return str(value)
    if isinstance(value, pandas.Index | pandas.api.extensions.ExtensionArray):
        return repr(value) if preview and len(value) > PREVIEW_ELEMENTS else list(value)
    if not isinstance(value, pandas.DataFrame | pandas.Series):
        return value
    if preview and len(value) > PREVIEW_ROWS:
        shape = (
            "display.max_rows",
            20,
            "display.min_rows",
            20,
            "display.max_columns",
            40,
            "display.width",
            200,
        )
        with pandas.option_context(*shape):
            return repr(value)
    from glovebox.frames import labels

    return labels.records(value)


def iso_duration(span: datetime.timedelta) -> str:
    """Return a duration in ISO 8601, such as P1DT2H30M."""
    sign, span = ("-", -span) if span < datetime.timedelta(0) else ("", span)
    minutes, seconds = divmod(span.seconds, 60)
    hours, minutes = divmod(minutes, 60)
    nanoseconds = span.microseconds * 1000 + getattr(span, "nanoseconds", 0)
    fraction = f".{nanoseconds:09}".rstrip("0").rstrip(".")
    clock = f"{hours}H" * bool(hours) + f"{minutes}M" * bool(minutes)
    if seconds or fraction or not (clock or span.days):
        clock += f"{seconds}{fraction}S"
    return f"{sign}P" + f"{span.days}D" * bool(span.days) + f"T{clock}" * bool(clock)
