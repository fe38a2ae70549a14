"""One column, from pandas to Arrow and back. A note records what Arrow's type doesn't."""

from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from glovebox.frames import labels, mixed

Note = dict[str, Any]

_UNFIT = (pa.ArrowInvalid, pa.ArrowTypeError, pa.ArrowNotImplementedError, OverflowError, TypeError)
# What Arrow can hold exactly when a whole column is of the one kind.
_UNIFORM = {"str", "bool", "int", "float", "decimal", "date", "time", "timedelta", "bytes"}
_NESTED = {"list", "tuple", "dict", "ndarray"}
_EXACT_FLOATS = 2**53


def to_arrow(column: pd.Series) -> tuple[pa.Array | pa.ChunkedArray, Note]:
    """Convert a column that isn't categorical. TypeError says why that can't be done."""
    if isinstance(column.dtype, pd.SparseDtype):
        column = column.sparse.to_dense()
    if column.dtype.kind == "c":
        column = column.astype(object)
    if column.dtype != object:
        return pa.array(column, from_pandas=True), {}

    present = column.dropna()
    kinds = set(map(mixed.kind_of, set(map(type, present))))
    try:
        if kinds <= {"int", "float"} or (len(kinds) == 1 and kinds <= _UNIFORM):
            return pa.array(column, from_pandas=True), {"objects": "plain"}
        if kinds == {"datetime"} and len({getattr(value, "tzinfo", None) for value in present}) == 1:
            return pa.array(pd.to_datetime(column), from_pandas=True), {"objects": "plain"}
        if len(kinds) == 1 and kinds <= _NESTED:
            array = pa.array(column, from_pandas=True)
            # A struct would give each dict the keys of all the others.
            if kinds != {"dict"} or (array.type.num_fields and len(set(map(frozenset, present))) == 1):
                return array, {"objects": kinds.pop()}
    except (*_UNFIT, pd.errors.OutOfBoundsDatetime):
        pass  # such as an integer beyond 64 bits, which text holds exactly
    texts, note = mixed.encode(column)
    return pa.array(texts, pa.string()), {"mixed": note}


def labelled_codes(column: pd.Series) -> pa.DictionaryArray:
    """Return a categorical with its categories as text, which every Arrow reader can show."""
    codes = column.cat.codes.to_numpy()
    names = pa.array(labels.unique(map(labels.text, column.cat.categories)), pa.string())
    return pa.DictionaryArray.from_arrays(pa.array(codes, mask=codes < 0), names, ordered=column.cat.ordered)


def categorical(array: pa.ChunkedArray, categories: pd.Index | None = None) -> pd.Categorical:
    """Return a dictionary column, with the given categories in place of its own."""
    whole = array.combine_chunks()
    codes = whole.indices.cast(pa.int64()).fill_null(-1).to_numpy()
    if categories is None:
        # Unlike pandas, Arrow allows nulls and repeats in a dictionary.
        positions, values = pd.factorize(from_arrow(pa.chunked_array([whole.dictionary]), {}, "", exact=True))
        codes, categories = np.append(positions, -1)[codes], pd.Index(values)
    return pd.Categorical.from_codes(codes, categories, ordered=array.type.ordered)


def from_arrow(array: pa.ChunkedArray, note: Note, dtype: str, *, exact: bool) -> Any:
    """Convert a column, given the name of the dtype that it had, if known. It may be a view."""
    kind = array.type
    if pa.types.is_decimal(kind) and not exact:
        # Through text, as the direct cast is not the nearest float: 19.90 must equal 19.9.
        return array.cast(pa.string()).cast(pa.float64()).to_numpy()
    if "mixed" in note:
        return _objects(mixed.decode(array.to_pylist(), note["mixed"]))
    if "objects" in note:
        return _objects(_restore(array, note["objects"]))
    if pa.types.is_dictionary(kind):
        return categorical(array)
    if dtype.endswith("[pyarrow]"):
        return pd.arrays.ArrowExtensionArray(array)
    if nullable := _nullable_dtype(array, dtype, exact=exact):
        return nullable.__from_arrow__(array)
    if pa.types.is_nested(kind):
        return _objects(array.to_pylist())
    if pa.types.is_boolean(kind) and array.null_count:
        return _objects([np.nan if value is None else value for value in array.to_pylist()])
    # Dates that never were Python objects, as from a file or SQL, are more use with .dt.
    return array.to_pandas(date_as_object=dtype == "object", use_threads=False)


def _restore(array: pa.ChunkedArray, container: str) -> list[object]:
    make: Any = {"tuple": tuple, "ndarray": np.array}.get(container)
    return [make(value) if make and value is not None else value for value in array.to_pylist()]


def _objects(values: list[object]) -> pd.Series:
    return pd.Series(np.fromiter(values, object, len(values)), dtype=object, copy=False)


def _fits_floats(integers: pa.ChunkedArray) -> bool:
    return all(abs(extreme or 0) <= _EXACT_FLOATS for extreme in pc.min_max(integers).as_py().values())


def _nullable_dtype(array: pa.ChunkedArray, dtype: str, *, exact: bool) -> Any:
    """Return pandas' own nullable dtype if the column had it, or if its gaps call for it.

    Otherwise gaps are NaN, as read_csv has them: with pd.NA, `d[d.x != 1]` would drop their rows.
    """
    kind = array.type
    if pa.types.is_integer(kind) and (
        dtype.startswith(("Int", "UInt")) or (array.null_count and (exact or not _fits_floats(array)))
    ):
        return pd.api.types.pandas_dtype(str(kind).replace("uint", "UInt").replace("int", "Int"))
    if pa.types.is_boolean(kind) and ((array.null_count and exact) or dtype == "boolean"):
        return pd.BooleanDtype()
    if kind in (pa.float32(), pa.float64()) and dtype.startswith("Float"):
        return pd.api.types.pandas_dtype(f"Float{kind.bit_width}")
    if kind in (pa.string(), pa.large_string()):
        return pd.StringDtype(na_value=pd.NA if dtype == "string" else np.nan)
    return None
