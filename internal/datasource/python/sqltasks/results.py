"""The values of a result as a frame holds them, on either route."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta

import pyarrow as pa
import pyarrow.compute as pc

from glovebox.task import Refusal

DAY_MICROS = 86_400_000_000
_DAYS = (-719_162, 2_932_896)  # 0001-01-01 and 9999-12-31, from 1970


def plain(table: pa.Table, zone: str, source_has_distant_dates: Callable[[], bool]) -> pa.Table:
    """Give instants the source's zone, and keep dates within the years that Python has."""
    columns = []
    for column in table.columns:
        if column.type == pa.float32():
            column = column.cast(pa.string()).cast(pa.float64())  # 0.1, not 0.10000000149011612
        elif column.type == pa.date32():
            column = _clamp(column, pa.int32(), *_DAYS, 1, source_has_distant_dates)
        elif pa.types.is_timestamp(column.type) and column.type.unit == "us":
            first, last = (day * DAY_MICROS for day in _DAYS)
            if column.type.tz:
                column = column.cast(pa.timestamp("us", zone))
                # Both the instant and its local time must be within those years.
                first -= min(_offset(column.type, 1), 0)
                last -= _offset(column.type, 9999)
            column = _clamp(column, pa.int64(), first, last, DAY_MICROS, source_has_distant_dates)
        columns.append(column)
    return pa.table(columns, table.column_names)


def _offset(kind: pa.TimestampType, year: int) -> int:
    local = pa.scalar(datetime(year, 1, 15, tzinfo=UTC), kind).as_py()
    return int(local.utcoffset() // timedelta(microseconds=1))


def _clamp(
    column: pa.ChunkedArray,
    storage: pa.DataType,
    first: int,
    last: int,
    day: int,
    expected: Callable[[], bool],
) -> pa.ChunkedArray:
    """Put the first or the last day in the place of what lies beyond, which keeps its order."""
    infinity = 2 ** (storage.bit_width - 1) - 1
    numbers = column.cast(storage)
    early, late = pc.less(numbers, first), pc.greater_equal(numbers, min(last, _DAYS[1] * day) + day)
    beyond = numbers.filter(pc.or_(early, late))
    if len(beyond) == 0:
        return column
    if not pc.all(pc.is_in(beyond, pa.array([infinity, -infinity], storage))).as_py() and not expected():
        raise Refusal("a date in the result is outside the years 1 to 9999; is its unit right?")
    numbers = pc.if_else(
        early, pa.scalar(first, storage), pc.if_else(late, pa.scalar(last, storage), numbers)
    )
    return numbers.cast(column.type)


def iso_interval(span: pa.MonthDayNano) -> str:
    return f"P{span.months}M{span.days}DT{span.nanoseconds / 1e9:.6f}".rstrip("0").rstrip(".") + "S"


def postgres_interval(span: pa.MonthDayNano) -> str:
    """Spell an interval as PostgreSQL does."""
    years = int(span.months / 12)
    words, after_negative = [], False
    for count, unit in ((years, "year"), (span.months - 12 * years, "mon"), (span.days, "day")):
        if count:
            words.append(
                f"{'+' if after_negative and count > 0 else ''}{count} {unit}{'' if count == 1 else 's'}"
            )
            after_negative = count < 0
    if span.nanoseconds or not words:
        seconds, micros = divmod(abs(span.nanoseconds) // 1000, 10**6)
        sign = "-" if span.nanoseconds < 0 else "+" if after_negative else ""
        clock = f"{sign}{seconds // 3600:02}:{seconds // 60 % 60:02}:{seconds % 60:02}.{micros:06}"
        words.append(clock.rstrip("0").rstrip("."))
    return " ".join(words)
