"""DataFrames to and from Arrow IPC files. It is imported only when one travels."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ._labels import has_labels

try:
    import pyarrow as pa
except ImportError as error:
    raise ImportError(
        "DataFrames need pandas and pyarrow: install this client with its [pandas] extra"
    ) from error

if TYPE_CHECKING:
    import pandas as pd


class _Pieces:
    """A sink that keeps references to Arrow's buffers, so that only the socket copies them."""

    closed = False

    def __init__(self) -> None:
        self.pieces: list[memoryview] = []

    def write(self, data: Any) -> None:
        self.pieces.append(memoryview(data))


def encode(data: object) -> list[memoryview]:
    """Return the pieces of an Arrow IPC file that holds data."""
    table = _to_table(data)
    sink = _Pieces()
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
    return sink.pieces


def _to_table(data: object) -> pa.Table:
    if type(data).__module__.partition(".")[0] == "pandas" or hasattr(data, "iloc"):
        frame: Any = data.to_frame() if hasattr(data, "to_frame") else data
        try:
            table = pa.Table.from_pandas(frame)
        except (pa.ArrowException, OverflowError) as error:
            reason = "; ".join(map(str, error.args))
            raise TypeError(f"{reason}. Give the column one type, as with astype(str)") from error
        labelled = b'{"labelled": %s}' % (b"true" if has_labels(frame) else b"false")
        return table.replace_schema_metadata({**table.schema.metadata, b"glovebox": labelled})
    if hasattr(data, "__arrow_c_stream__"):
        # A file can have only one dictionary for each column.
        return pa.table(data).unify_dictionaries()
    raise TypeError(
        f"a frame must be a DataFrame, an Arrow table, a Frame or an id, not {type(data).__name__}"
    )


def decode(file: bytes) -> pa.Table:
    """Read an Arrow IPC file without copying it. Guest code wrote it, so check all of it."""
    table = pa.ipc.open_file(pa.py_buffer(file)).read_all()
    table.validate(full=True)
    return table


def to_pandas(table: pa.Table, *, exact: bool = False) -> pd.DataFrame:
    """Restore a DataFrame that was saved, or give a file's or a query's columns useful types."""
    was_dataframe = table.schema.pandas_metadata is not None
    frame: pd.DataFrame = table.to_pandas(date_as_object=was_dataframe)
    if not was_dataframe:
        for position, column in enumerate(table.columns):
            has_gaps = pa.types.is_signed_integer(column.type) and column.null_count
            # As floats, large ids would be rounded.
            if has_gaps and (exact or frame.iloc[:, position].abs().max() >= 2**53):
                frame.isetitem(position, column.to_pandas(integer_object_nulls=True).astype("Int64"))
    return frame
