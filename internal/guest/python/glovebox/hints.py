"""Advice for the mistakes that models make most: above all, writing for pandas 2 and NumPy 1."""

import re
import sys
import traceback
from typing import Any

_THREE = "In pandas 3, "
SLOW_EXCEL = (
    "openpyxl is slow on a large workbook: pd.read_excel(path, engine='calamine') is installed, "
    "and many times quicker."
)
_ARRAYS = "(?:Arrow)?(?:String|Extension)Array"

# Patterns for "Name: message". The first that matches wins, and \1 stands for its group.
_ADVICE = {
    r"for Period, please use": "Periods keep the short names: to_period('M'), but resample('ME').",
    r"Invalid frequency: -?\d*(?:[BSC]*[MQYA]S?|[BC]*H|[TSLUN])\b|invalid unit abbreviation: [TLUN]": _THREE
    + "the frequencies M, Q and Y or A are ME, QE and YE (periods keep M, Q and Y), "
    "and H, T, S and L are h, min, s and ms.",
    r"fillna\(\) got an unexpected keyword argument 'method'|not interpolate with method=(?:pad|[bf])"
    r"|'(?:DataFrame|Series)(?:GroupBy)?' object has no attribute '(?:pad|backfill|fillna)'": _THREE
    + "gaps are filled from their neighbours with .ffill() and .bfill().",
    r"'(?:DataFrame|Styler)' object has no attribute 'applymap'": _THREE + "applymap is called map.",
    r"'(?:DataFrame|Series)' object has no attribute 'append'": "pandas no longer has append: "
    "use pd.concat([df, other], ignore_index=True).",
    r"'(?:DataFrame|Series)' object has no attribute 'iteritems'": "iteritems is now called items.",
    r"'(?:DataFrame|Series)' object has no attribute '(first|last|ix)'": r"pandas no longer has .\1: "
    "select with .loc[] or .iloc[].",
    r"'Series' object has no attribute '(view|ravel)'": _THREE + r"use .to_numpy().\1() or .astype().",
    r"'(?:DataFrame|Series)' object has no attribute 'swapaxes'": _THREE + "use .transpose().",
    r"'(?:DataFrame|Series)' object has no attribute 'mad'": "Use (x - x.mean()).abs().mean().",
    r"object has no attribute 'is_monotonic'": "Use .is_monotonic_increasing.",
    r"'Datetime\w+' object has no attribute 'week(?:ofyear)?'": "Use .isocalendar().week.",
    r"module 'pandas' has no attribute 'value_counts'": _THREE + "use pd.Series(x).value_counts().",
    r"(?:unique|factorize) requires a Series": _THREE + "wrap a list first: pd.Series(x).",
    r"SettingWithCopyWarning|mode\.use_inf_as_na": _THREE + "this no longer exists: remove the line.",
    r"TypeError: Invalid value .* for dtype '(\w+)'": _THREE
    + r"assigning never changes a column's dtype (\1). Convert it first, as with "
    "df[col] = df[col].astype(float) or .astype(object), or replace it whole with df[col] = values.",
    r"(?:assignment destination|array) is read-only": _THREE
    + ".values and .to_numpy() are read-only views: use .to_numpy(copy=True).",
    r"invalid error value specified|errors must be one of 'raise'": _THREE
    + "errors='ignore' is gone: use errors='coerce', or catch the ValueError.",
    r"unexpected keyword argument 'delim_whitespace'": _THREE + r"use sep=r'\\s+'.",
    r"unexpected keyword argument 'date_parser'": _THREE + "use date_format=, or pd.to_datetime afterwards.",
    r"unexpected keyword argument '(?:error|warn)_bad_lines'": "Use on_bad_lines='skip' or 'warn'.",
    r"(?:groupby|rolling|resample|expanding|ewm)\(\) got an unexpected keyword argument 'axis'": _THREE
    + "this has no axis argument: drop it, and transpose first for axis=1.",
    r"(?:NDFrame|DataFrame|Series|to_datetime|read_csv).* unexpected keyword argument "
    r"'(infer_datetime_format|downcast|kind|method|keep_date_col|verbose|squeeze|fastpath)'"
    r"|'(convert_dtype)' is an invalid keyword|(include_groups)=True is no longer"
    r"|(dropna) must be unspecified|(fill_method) must be None": _THREE
    + r"the argument \1\2\3\4\5 is gone: remove it.",
    r"No such file or directory: '\s*[\[{<]": _THREE + "wrap literal JSON or HTML in io.StringIO().",
    r"does not support operation '\w+'|Cannot perform reduction '\w+' with string": "pandas doesn't skip "
    "text columns: select the numeric ones, or pass numeric_only=True.",
    rf"Cannot interpret '<StringDtype|{_ARRAYS}'>? (?:does not support|object has no attribute)": _THREE
    + "text has the dtype str, which is not NumPy's: use .to_numpy() for an array, "
    "and pd.api.types.is_numeric_dtype or is_string_dtype to test a column.",
    r"'numpy' has no attribute 'trapz'": "In NumPy 2, trapz is called trapezoid.",
    r"'numpy' has no attribute 'in1d'": "In NumPy 2, use np.isin.",
    r"`Import ([\w.-]+)` failed|Missing optional dependency '([\w.-]+)'": r"Add `import \1\2` at the top: "
    "a package on the operator's list is installed when your own code imports it.",
    r"'seaborn(-[a-z-]+)?' is not a valid package style": r"matplotlib now calls it 'seaborn-v0_8\1'.",
    r"'matplotlib.cm' has no attribute 'get_cmap'|import name 'get_cmap'": "Use plt.get_cmap(name).",
    r"boxplot\(\) got an unexpected keyword argument 'labels'": "matplotlib now calls it tick_labels.",
    r"outside the range of characters supported by the font": "The PDF's own fonts "
    "have only Western European letters: use pdf.add_font('Text', '', "
    "'/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf') and pdf.set_font('Text').",
    r"\[Errno 111\] Connection refused": "localhost is the sandbox itself. A port of the host can be reached "
    "only if the operator lists it in GLOVEBOX_ALLOW_HOSTS.",
    r"No module named 'IPython\.|from 'IPython": "Of IPython there is only IPython.display here.",
    r"unsupported locale setting": "Only the C locale is here: format with f'{x:,.2f}' and the like.",
    r"(?:No such file or|non-existent) directory: '/(?:mnt|content|home)\b": "Files are in the current "
    "directory, and only those written there come back: use a relative path.",
    r"NameError: name '(df_\w+)' is not": r"A frame is not a variable until it is loaded. "
    r"If this is one, write \1 = load_dataframe('\1').",
    r"NameError: name '(?:pd|np|plt|sns)' is not": "Nothing is imported for you: add the import.",
}
_LISTED_COLUMNS = 40
_NOT_AWAITABLE = r"can't be used in 'await'|can't be awaited|awaitable is required|coroutine was expected"
_AWAIT_TOOLS = (
    "A tool's call gives its value at once, unless the source plainly awaits it. To be sure of an awaitable, "
    "write `async def one(x): return await tool(key=x)`, and pass one(x) around."
)


def suggest(error: BaseException) -> str:
    """Return a hint for the error, or nothing."""
    if isinstance(error, KeyboardInterrupt):
        modules = {frame.f_globals.get("__name__") for frame, _ in traceback.walk_tb(error.__traceback__)}
        return SLOW_EXCEL if modules & {"pandas.io.excel._openpyxl", "openpyxl.reader.excel"} else ""
    text = f"{type(error).__name__}: {error!s:.2000}"
    if _is_about_awaiting_a_tool(error, text):
        return _AWAIT_TOOLS
    for pattern, advice in _ADVICE.items():
        if match := re.search(pattern, text):
            return match.expand(advice)
    return _explain_lookup(error) if isinstance(error, KeyError | AttributeError) else ""


def _is_about_awaiting_a_tool(error: BaseException, text: str) -> bool:
    if not (tools := sys.modules.get("glovebox.tools")) or not tools.Offer.current:
        return False
    # gather hashes its arguments before it looks at them.
    in_gather = any(frame.f_code.co_name == "gather" for frame, _ in traceback.walk_tb(error.__traceback__))
    return bool(re.search(_NOT_AWAITABLE, text)) or (in_gather and "unhashable" in text)


def _explain_lookup(error: KeyError | AttributeError) -> str:
    """Explain a failed lookup in pandas, which its message alone can't."""
    key = getattr(error, "name", None) or (error.args[0] if error.args else None)
    for frame, _ in traceback.walk_tb(error.__traceback__):
        if not str(frame.f_globals.get("__name__")).startswith("pandas."):
            continue
        call, owner = frame.f_code.co_qualname, frame.f_locals.get("self")
        if call == "GroupBy.apply" and isinstance(key, str) and key in getattr(owner, "exclusions", ()):
            return f"{_THREE}groupby.apply leaves out the grouping column {key!r}: its value is `group.name`."
        if call == "Series.__getitem__" and type(key) is int and _index_kind(owner) not in "iuf":
            return f"{_THREE}series[{key}] always looks for a label: use series.iloc[{key}] for a position."
        if call in ("DataFrame.__getitem__", "DataFrame.groupby", "DataFrame.sort_values"):
            return _list_columns(owner)
    return ""


def _index_kind(series: Any) -> str:
    return str(series.index.dtype.kind)


def _list_columns(frame: Any) -> str:
    more = ", ..." if frame.shape[1] > _LISTED_COLUMNS else ""
    names = ", ".join(f"{name!r:.80}" for name in frame.columns[:_LISTED_COLUMNS])
    return f"The DataFrame's columns are {names}{more}." if names else "The DataFrame has no columns."
