"""Proves that a file is a frame which is safe to hand to other readers, and describes it."""

import warnings
from typing import Any

import pyarrow as pa

from glovebox import frames
from glovebox.task import Refusal, Task

# Older versions of pyarrow unpickle the metadata of arrow.py_extension_type, and a library
# may register a type that does as it likes. So only those known to be inert get through.
_INERT_EXTENSIONS = {
    "pandas.period",
    "pandas.interval",
    "arrow.uuid",
    "arrow.json",
    "arrow.bool8",
    "arrow.opaque",
    "arrow.fixed_shape_tensor",
}
# Older versions of R's arrow package evaluate what is under this key.
_EXECUTABLE_METADATA = b"r"
_TRIAL_ROWS = 100


def run(_params: dict[str, Any], task: Task) -> object:
    """Check the input "frame"."""
    try:
        return check(frames.read(task.input("frame")))
    except (Refusal, MemoryError):
        raise
    except Exception as error:  # any byte of the file or its metadata may be wrong
        raise Refusal(f"not a valid Arrow frame: {type(error).__name__}: {error!s:.300}") from error


def check(table: pa.Table) -> dict[str, Any]:
    """Describe a table, or raise if it is unsound."""
    if _EXECUTABLE_METADATA in (table.schema.metadata or {}):
        raise Refusal("the frame has R's metadata, which some readers run as code: save it without")
    for field in table.schema:
        _check_type(field.type, field.metadata, field.name)
    table.validate(full=True)
    with warnings.catch_warnings(action="ignore"):
        frames.to_pandas(table.slice(0, _TRIAL_ROWS))
    return frames.describe(table)


def _check_type(kind: pa.DataType, metadata: dict[bytes, bytes] | None, column: str) -> None:
    extension = (metadata or {}).get(b"ARROW:extension:name", b"").decode(errors="replace")
    if isinstance(kind, pa.BaseExtensionType):
        extension = kind.extension_name
        _check_type(kind.storage_type, None, column)
    if extension and extension not in _INERT_EXTENSIONS:
        raise Refusal(
            f"column {column!r:.80} has the extension type {extension!r:.80}, which frames can't hold"
        )
    if pa.types.is_dictionary(kind):
        _check_type(kind.value_type, None, column)
    for position in range(kind.num_fields):
        child = kind.field(position)
        _check_type(child.type, child.metadata, column)
