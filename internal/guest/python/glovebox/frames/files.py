"""Arrow IPC files."""

import pandas.core.arrays.arrow.extension_types  # noqa: F401 (registers periods and intervals)
import pyarrow as pa

_READING = pa.ipc.IpcReadOptions(use_threads=False)


def read(source: str | pa.Buffer) -> pa.Table:
    """Return the table in a file, which is mapped and not copied, or in a buffer."""
    if not isinstance(source, str):
        return pa.ipc.open_file(source, options=_READING).read_all()
    with pa.memory_map(source) as file:
        return pa.ipc.open_file(file, options=_READING).read_all()


def serialize(table: pa.Table) -> memoryview:
    """Return the table as an uncompressed file."""
    table = table.unify_dictionaries()
    # A buffer that grows would be copied, and would overshoot the memory limit.
    measure = pa.MockOutputStream()
    _write(table, measure)
    buffer = pa.allocate_buffer(measure.size())
    _write(table, pa.FixedSizeBufferWriter(buffer))
    return memoryview(buffer)


def _write(table: pa.Table, sink: pa.NativeFile) -> None:
    with pa.ipc.new_file(sink, table.schema) as writer:
        writer.write_table(table)
