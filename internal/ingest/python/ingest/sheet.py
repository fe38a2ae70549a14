"""The form that CSV, Excel and JSON are all brought to: rows of text.

One set of rules then reads them, which is why twins in different formats give the same frame.
A sheet can be read many times, so it never has to fit in memory.
"""

import itertools
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from glovebox.task import Refusal
from ingest.notes import quote

# Marks a value that the file itself holds as a number or a boolean, so that no
# locale applies to it. Unicode sets this character aside for such private use.
NATIVE = "\ufdd0"

MAX_COLUMNS = 16_384
BATCH_CELLS = 250_000
_FEW_ROWS = 2000

Row = list[str]
Mask = npt.NDArray[np.bool_]
Floats = npt.NDArray[np.float64]
Integers = npt.NDArray[np.int64]
Merge = tuple[tuple[int, int], tuple[int, int]]  # its first and last cell, as row and column from 0


@dataclass(frozen=True)
class Batch:
    """Some rows, in which an empty cell is null."""

    numbers: Integers  # of the rows, as the user counts them
    lengths: Integers  # how many fields each row has
    columns: list[pa.Array]
    _rows: dict[int, Row] = field(default_factory=dict)

    @staticmethod
    def of(numbers: Sequence[int], rows: Sequence[Sequence[str | None]], width: int) -> "Batch":
        """Make a batch that is at least so wide."""
        lengths, height = np.fromiter(map(len, rows), np.int64, len(rows)), len(rows)
        width = max(width, lengths.max(initial=0))
        cells = list(itertools.chain.from_iterable(itertools.zip_longest(*rows)))
        flat = pa.array(cells + [None] * (width * height - len(cells)), pa.string())
        return Batch(
            np.array(numbers, np.int64), lengths, [flat.slice(c * height, height) for c in range(width)]
        )

    @staticmethod
    def joined(batches: Sequence["Batch"]) -> "Batch":
        """Return the rows of several batches."""
        if len(batches) == 1:
            return batches[0]
        width = max(len(batch.columns) for batch in batches)
        padded = [b.columns + [pa.nulls(len(b), pa.string())] * (width - len(b.columns)) for b in batches]
        return Batch(
            np.concatenate([batch.numbers for batch in batches]),
            np.concatenate([batch.lengths for batch in batches]),
            [pa.concat_arrays(parts) for parts in zip(*padded, strict=True)],
        )

    def __len__(self) -> int:
        return len(self.numbers)

    def keep(self, mask: Mask) -> "Batch":
        """Return the rows where mask is true."""
        if mask.all():
            return self
        kept = pa.record_batch(self.columns, names=[""] * len(self.columns)).take(np.flatnonzero(mask))
        return Batch(self.numbers[mask], self.lengths[mask], kept.columns)

    def row(self, index: int) -> Row:
        """Return one row's cells, as a person would see them."""
        if index not in self._rows:
            self._rows[index] = [shown(column[index].as_py() or "") for column in self.columns]
        return self._rows[index]


@dataclass(frozen=True)
class Header:
    """Where a table begins, and what its columns are called."""

    names: list[str]  # empty where there is none
    skip: int = 0  # how many of the sheet's rows precede the data
    rows: list[Row] = field(default_factory=list)  # those above the data, which a new page may repeat
    typed: Sequence[int] = ()  # the columns that begin with numbers or dates


@dataclass(frozen=True)
class Sheet:
    """A grid with one table or more, or else JSON's records."""

    name: str  # empty in a format that has one sheet to a file
    rows: Callable[[], Iterator[Row]]
    batches: Callable[[Header], Iterator[Batch]]
    header: Header | None = None  # of records, whose names grow during the first reading
    merges: Sequence[Merge] = ()
    hidden: Sequence[int] = ()  # columns
    separator: str | None = None  # of a text file
    literal: bool = False  # JSON says which values are text, and is believed


def shown(cell: str) -> str:
    """Return a cell as a person would see it."""
    return cell.removeprefix(NATIVE) or cell


def in_batches(rows: Iterable[tuple[int, Sequence[str | None]]], width: int) -> Iterator[Batch]:
    """Group numbered rows."""
    numbers: list[int] = []
    held: list[Sequence[str | None]] = []
    widest = width
    for number, row in rows:
        if len(row) > widest:
            widest = check_width(len(row))
        if held and len(held) * widest >= BATCH_CELLS:
            yield Batch.of(numbers, held, width)
            numbers, held, widest = [], [], max(width, len(row))
        numbers.append(number)
        held.append(row)
    if held:
        yield Batch.of(numbers, held, width)


def together(convert: Callable[[pa.Array], pa.Array], columns: Sequence[pa.Array]) -> list[pa.Array]:
    """Convert each value of some columns. Short ones go as one array, since each call has its cost."""
    if len(columns) < 2 or (height := len(columns[0])) > _FEW_ROWS:
        return [convert(column) for column in columns]
    whole = convert(pa.concat_arrays(columns))
    return [whole.slice(c * height, height) for c in range(len(columns))]


def check_width(columns: int) -> int:
    """Refuse a table that is absurdly wide."""
    if columns > MAX_COLUMNS:
        raise Refusal(f"the table has more than the limit of {MAX_COLUMNS} columns")
    return columns


def mask_of(booleans: pa.Array) -> Mask:
    """Return an Arrow condition as a NumPy one, in which null is false."""
    mask: Mask = (booleans.fill_null(False) if booleans.null_count else booleans).to_numpy(
        zero_copy_only=False
    )
    return mask


def find_sheet(names: Sequence[str], wanted: str) -> str:
    """Return the sheet that wanted names, exactly, in any case, or by its position from 1."""
    alike = [name for name in names if wanted.strip().casefold() == name.strip().casefold()]
    placed = [name for position, name in enumerate(names, 1) if wanted == str(position)]
    if found := [wanted] * (wanted in names) + alike + placed:
        return found[0]
    raise Refusal(f"it has no sheet {quote(wanted)}; its sheets are {', '.join(map(quote, names))}")
