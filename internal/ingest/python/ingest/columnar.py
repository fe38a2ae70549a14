"""Reads Parquet and Arrow streams, whose columns already have types."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import pyarrow as pa

from glovebox.task import Refusal
from glovebox.tasks import frame_check

PARQUET = b"PAR1"
ARROW_STREAM = b"\xff\xff\xff\xff"

_BATCH_BYTES = 16 << 20
_MAX_BATCH_ROWS = 1 << 17

Batches = tuple[pa.Schema, Iterator[pa.RecordBatch]]


def read(path: Path, magic: bytes) -> Batches:
    """Return a file's batches, which pass the same checks as an uploaded Arrow file."""
    kind, reader = ("Parquet", _read_parquet) if magic.startswith(PARQUET) else ("Arrow", _read_stream)
    with _blaming_the_file(kind):
        schema, batches = reader(path)
        # R's notes on a table are code to some readers, and the table is whole without them.
        metadata = {k: v for k, v in (schema.metadata or {}).items() if k != b"r"}
        # Whether pandas' unnamed index has years or the numbers of filtered rows, the file doesn't say.
        schema = schema.with_metadata({b"glovebox": b'{"labelled": true}'} | metadata)
        frame_check.check(schema.empty_table())

    def checked() -> Iterator[pa.RecordBatch]:
        with _blaming_the_file(kind):
            for batch in batches:
                frame_check.check(pa.Table.from_batches([batch], schema))
                yield batch

    return schema, checked()


@contextmanager
def _blaming_the_file(kind: str) -> Iterator[None]:
    try:
        yield
    except (Refusal, MemoryError):
        raise
    except Exception as error:  # any byte of the file or its metadata may be wrong
        raise Refusal(f"it is not valid {kind}, or is cut short: {error!s:.300}") from error


def _read_stream(path: Path) -> Batches:
    table = pa.ipc.open_stream(pa.memory_map(str(path))).read_all()  # mapped, so not copied
    table.validate(full=True)
    return table.schema, iter(table.unify_dictionaries().to_batches())


def _read_parquet(path: Path) -> Batches:
    import pyarrow.parquet as pq

    # In nanoseconds, the 9999-12-31 of Spark and Hive would wrap round to 1816.
    file = pq.ParquetFile(path, buffer_size=1 << 20, pre_buffer=False, coerce_int96_timestamp_unit="us")
    schema, metadata = file.schema_arrow, file.metadata
    size = sum(metadata.row_group(i).total_byte_size for i in range(metadata.num_row_groups))
    rows = max(1, min(_MAX_BATCH_ROWS, _BATCH_BYTES * metadata.num_rows // max(size, 1)))

    # An Arrow file has one dictionary for a column, where Parquet has one for each row group.
    coded = [field.name for field in schema if _has_dictionary(field.type)]
    unified = file.read(coded, use_threads=False).unify_dictionaries()

    def batches() -> Iterator[pa.RecordBatch]:
        start = 0
        for batch in file.iter_batches(rows, use_threads=False):
            table = pa.Table.from_batches([batch])
            for name in coded:
                index = schema.get_field_index(name)
                column = unified[name].slice(start, len(batch))
                table = table.set_column(index, schema.field(index), column)
            start += len(batch)
            yield from table.to_batches()

    return schema, batches()


def _has_dictionary(kind: pa.DataType) -> bool:
    children = (kind.field(i).type for i in range(kind.num_fields))
    return pa.types.is_dictionary(kind) or any(map(_has_dictionary, children))
