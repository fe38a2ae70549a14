"""Arrow IPC files."""

from typing import BinaryIO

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
    write(table, measure)
    buffer = pa.allocate_buffer(measure.size())
    write(table, pa.FixedSizeBufferWriter(buffer))
    return memoryview(buffer)


def write(table: pa.Table, sink: pa.NativeFile | BinaryIO) -> None:
    """Write the table as an uncompressed file."""
    with pa.ipc.new_file(sink, table.schema) as writer:
        if table.num_rows or not table.num_columns:
            writer.write_table(table)
        else:  # with no batch, the categories would be left out
            empty = [
                column.chunk(0) if column.num_chunks else pa.nulls(0, column.type) for column in table.columns
            ]
            writer.write_batch(pa.record_batch(empty, schema=table.schema))
