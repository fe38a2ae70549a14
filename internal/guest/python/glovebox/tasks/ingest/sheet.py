"""The form that CSV, Excel and JSON are all brought to: named columns of text.

One set of rules then types them, which is why twins in different formats give
the same frame. A sheet can be read many times, so it never has to fit in memory.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import numpy.typing as npt
import pyarrow as pa

from glovebox.task import Refusal
from glovebox.tasks.ingest.options import quote

# Marks a value that the file itself holds as a number or a boolean, so that no
# locale applies to it. Unicode sets this character aside for such private use.
NATIVE = "\ufdd0"

MAX_COLUMNS = 16_384
BATCH_CELLS = 250_000

Row = list[str]
Mask = npt.NDArray[np.bool_]


@dataclass(frozen=True)
class Batch:
    """Some rows. A cell is null where its row was too short, or its record had no value."""

    numbers: npt.NDArray[np.int64]  # of the rows, as the user counts them
    columns: list[pa.Array]

    @staticmethod
    def of(first: int, rows: Sequence[Sequence[str | None]]) -> "Batch":
        """Make a batch of consecutive rows that have one length."""
        columns = [pa.array(cells, pa.string()) for cells in zip(*rows, strict=True)]
        return Batch(np.arange(first, first + len(rows)), columns)

    def __len__(self) -> int:
        return len(self.numbers)

    def keep(self, mask: Mask) -> "Batch":
        """Return the rows where mask is true."""
        if mask.all():
            return self
        return Batch(self.numbers[mask], [column.filter(mask) for column in self.columns])

    def followed_by(self, other: "Batch") -> "Batch":
        """Return the rows of both."""
        if not len(self):
            return other
        columns = [pa.concat_arrays(pair) for pair in zip(self.columns, other.columns, strict=True)]
        return Batch(np.concatenate([self.numbers, other.numbers]), columns)

    def row(self, index: int) -> Row:
        """Return one row's cells."""
        return [column[index].as_py() or "" for column in self.columns]


@dataclass(frozen=True)
class Sheet:
    """A table whose columns have no types yet."""

    name: str  # empty in a format that has one table to a file
    names: list[str]  # of the columns; JSON's grow during the first reading
    batches: Callable[[], Iterator[Batch]]
    separator: str = ""
    # JSON says which values are text and which are missing, and is believed.
    literal: bool = False


def in_batches(first: int, rows: Iterable[Sequence[str | None]], width: int) -> Iterator[Batch]:
    """Group consecutive rows of one width."""
    held: list[Sequence[str | None]] = []
    for row in rows:
        held.append(row)
        if len(held) * width >= BATCH_CELLS:
            yield Batch.of(first, held)
            first, held = first + len(held), []
    if held:
        yield Batch.of(first, held)


def check_width(columns: int) -> None:
    """Refuse a table that is absurdly wide."""
    if columns > MAX_COLUMNS:
        raise Refusal(f"the table has more than the limit of {MAX_COLUMNS} columns")


def mask_of(booleans: pa.Array) -> Mask:
    """Return an Arrow condition as a NumPy one, in which null is false."""
    mask: Mask = booleans.fill_null(fill_value=False).to_numpy(zero_copy_only=False)
    return mask


def choose(names: Sequence[str], wanted: str) -> str:
    """Return the sheet that wanted names, exactly, in any case, or by its position from 1."""
    if wanted in names:
        return wanted
    for name in names:
        if wanted.strip().casefold() == name.strip().casefold():
            return name
    for position, name in enumerate(names, 1):
        if wanted == str(position):
            return name
    raise Refusal(f"it has no sheet {quote(wanted)}; its sheets are {', '.join(map(quote, names))}")
