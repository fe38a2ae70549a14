"""The rows of one table: from its header to the next table, without what only lays it out."""

import itertools
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glovebox.task import Refusal
from ingest import cells, words
from ingest.choices import Choice, Clue, Options, choose
from ingest.grid import Grid
from ingest.notes import Notes, quote
from ingest.sheet import Batch, Header, Mask, Row, Sheet, mask_of, together

_LOOKAHEAD = 8
_MOST_CANDIDATES = 50  # in a batch, for the header of another table
_MOST_TITLES = 3
_SENTENCE_WORDS = 3


class Body:
    """Can be read many times."""

    def __init__(self, sheet: Sheet, header: Header, options: Options, notes: Notes) -> None:
        self._is_told = options.header_row is not None
        self._sheet, self._header, self._notes = sheet, header, notes
        self.next_table: int | None = None  # how many of the sheet's rows precede it
        self._repeatable = {_cells_of(row) for row in header.rows}

    def __iter__(self) -> Iterator[Batch]:
        """Yield the tidy rows."""
        batches = self._sheet.batches(self._header)
        if self._sheet.literal:
            yield from (Batch(b.numbers, b.lengths, together(cells.compose, b.columns)) for b in batches)
            return
        previous, tidy = self._header.skip, (batch for batch in map(_tidy, batches) if len(batch))
        for batch, following in itertools.pairwise(itertools.chain(tidy, [None])):
            assert batch is not None
            gaps = np.diff(batch.numbers, prepend=previous) > 1
            previous = batch.numbers[-1]
            repeats = self._repeats(batch)
            end = self._end(batch, following, gaps, repeats)
            wanted = np.arange(len(batch)) < end
            if (repeats & wanted).any():
                self._notes.add(
                    "A repeat of the header was left out", f"first in row {batch.numbers[repeats][0]}"
                )
            if len(kept := self._fitted(batch, wanted & ~repeats, gaps)):
                yield kept
            if end < len(batch):
                self.next_table = int(batch.numbers[end]) - 1
                return

    def _repeats(self, batch: Batch) -> Mask:
        """Report which rows repeat the header or its title, as on a new page."""
        found = np.zeros(len(batch), np.bool_)
        if sum(map(bool, self._header.names)) < 2:
            return found
        # The last cell is the one that data is least likely to have.
        for c, text in {row[-1] for row in self._repeatable if row[-1][0] < len(batch.columns)}:
            if text.encode() in cells.raw(batch.columns[c])[0].tobytes():
                for i in np.flatnonzero(mask_of(pc.ends_with(batch.columns[c], text))).tolist():
                    found[i] = _cells_of(batch.row(i)) in self._repeatable
        return found

    def _end(self, batch: Batch, following: Batch | None, gaps: Mask, repeats: Mask) -> int:
        """Return the index of the row at which another table, or its title, begins."""
        filled = _filled(batch)
        is_title = (filled == 1) & ~repeats & (len(self._header.names) > 1)
        after_title = np.append(False, is_title[:-1])
        wordy = sum(cells.wordy(batch.columns[c]).astype(int) for c in self._header.typed[:4])
        resized = np.diff(batch.lengths, prepend=batch.lengths[0]) != 0
        is_renamed = (wordy >= min(len(self._header.typed), 2)) & (wordy > 0)
        suspects = (filled > 1) & (gaps | after_title | (~repeats & (resized | is_renamed)))
        for i in np.flatnonzero(suspects)[:_MOST_CANDIDATES].tolist():
            top: int = i
            while top > 0 and i - top < _MOST_TITLES and is_title[top - 1] and not gaps[top:i].any():
                top -= 1
            is_apart = bool(gaps[top : i + 1].any())
            if batch.numbers[top] - 1 <= self._header.skip:
                continue
            if repeats[i] and top < i and is_apart:
                return top  # the same columns for another branch or year, which only the title tells apart
            rows = [
                (b, j)
                for b in (batch, following)
                if b
                for j in range(len(b))[i if b is batch else 0 :][:_LOOKAHEAD]
            ]
            ahead = [b.row(j)[: b.lengths[j]] for b, j in rows[:_LOOKAHEAD]]
            if not repeats[i] and self._begins_table(
                Grid(ahead), batch.numbers[i], is_apart=is_apart, is_titled=top < i
            ):
                return top if gaps[top] else int(i)
        return len(batch)

    def _begins_table(self, grid: Grid, number: int, *, is_apart: bool, is_titled: bool) -> bool:
        """Report whether the first of some rows is other names, and not data with words for numbers."""
        names, typed, row, label = self._header.names, self._header.typed, grid.rows[0], grid.first_cell(0)
        if len(set(row.values())) < len(row) or not grid.below(0) or words.begins_remark(label):
            return False
        if (grid.has_values(0) and not grid.is_labels(0)) or (len(row) == 2 and label.endswith(":")):
            return False
        renamed = [c for c in typed if grid.kinds[0].get(c) == "text"]
        is_resized = self._sheet.separator is not None and grid.lengths[0] == grid.lengths[1] != len(names)
        is_known = 2 * (grid.known_names(0) + sum(cell in names for cell in row.values())) > len(row)
        is_named = is_known or is_resized or any(words.is_name(row[c]) for c in renamed)
        is_retyped = grid.is_labels(0) and grid.typed(0).keys() != set(typed)
        clues = [
            Clue(
                not grid.is_labels(0) and not (is_apart and (is_named or renamed)),
                [False],
                "it is like the rest",
            ),
            Clue(
                grid.is_labels(0) and grid.is_odd_data(0) and not is_resized, [False], "its words are values"
            ),
            Clue(is_apart and (is_named or is_titled or is_retyped), [True], "it is set apart"),
            Clue(
                (renamed and is_named) or len(renamed) == len(typed) > 1, [True], "it has names for numbers"
            ),
            Clue(not is_apart or self._is_told, [False], "nothing sets it apart"),
        ]
        readings = {
            False: Choice("header_row", str(self._header.skip), f"{grid.show(0)} is data"),
            True: Choice("header_row", str(number), "a table begins there"),
        }
        return choose(f"row {number} could be data or the header of another table", readings, clues)[0]

    def _fitted(self, batch: Batch, wanted: Mask, gaps: Mask) -> Batch:
        """Return the wanted rows. One of a text file with more fields than the header is an error."""
        names, separator = self._header.names, self._sheet.separator
        if separator is None:
            return batch.keep(wanted)
        named = max((c + 1 for c, name in enumerate(names) if name), default=len(names))
        odd = wanted & ((batch.lengths < named) | (batch.lengths > len(names)))
        for i in np.flatnonzero(odd & (_filled(batch, len(names)) > 0) if odd.any() else odd).tolist():
            row = batch.row(i)[: batch.lengths[i]]
            if not words.begins_remark(row[0]) and not (gaps[i] and _is_sentence(row[0])):
                raise Refusal(
                    f"row {batch.numbers[i]} has {len(row)} fields, but the header has {len(names)} "
                    f"({quote(separator.join(row))}): put quotes around values that hold the separator, "
                    "or set separator or header_row"
                )
            self._notes.add("Remarks were left out", f"row {batch.numbers[i]}: {quote(row[0])}")
            wanted[i] = False
        short = wanted & (batch.lengths < named)
        if (
            short.any()
            and (short := short & (_filled(batch) > 1)).any()
            and not words.is_detail(batch.row(int(short.argmax()))[0])
        ):
            fact = "Rows with fewer fields than the header lack their last values"
            self._notes.add(fact, f"first row {batch.numbers[short][0]}")
        return Batch(batch.numbers, batch.lengths, batch.columns[: len(names)]).keep(wanted)


def remarks(foot: Batch, first: Row, typed: set[int]) -> Mask:
    """Report which of a table's last rows are remarks on it, given its first row and typed columns."""
    gaps = np.diff(foot.numbers, prepend=foot.numbers[:1]) > 1
    found = np.zeros(len(foot), np.bool_)
    if sum(map(bool, first)) < 2:
        found[-1] = foot.row(len(foot) - 1)[0] == "```"
        return found
    filled = _filled(foot)
    for i in reversed(range(1, len(foot))):
        (c, text), *rest = _cells_of(foot.row(i))
        usual = first[c] if c < len(first) else None
        is_marked = words.begins_remark(text) and not words.begins_remark(usual or "")
        if not rest:
            is_prose = _is_sentence(text) and (
                gaps[i] or (text.endswith(".") and not _is_sentence(usual or ""))
            )
            is_remark = is_marked or is_prose or usual is None or (c in typed and cells.kind(text) == "text")
        elif len(rest) == 1 and words.is_detail(text) and not words.has_total(text):
            is_remark = is_marked or gaps[i] or (text.endswith(":") and not (usual or "").endswith(":"))
        elif not (is_remark := is_marked and all(cells.kind(cell) == "text" for _, cell in rest)):
            break
        if is_remark:
            # A remark may have a heading, which is set apart.
            top = i
            while not gaps[top] and top > 1 and filled[top - 1] == 1:
                top -= 1
            found[top if gaps[top] else i :] = True
    return found


def _is_sentence(text: str) -> bool:
    return len(text.split()) >= _SENTENCE_WORDS


def _cells_of(row: Row) -> tuple[tuple[int, str], ...]:
    return tuple((c, cell) for c, cell in enumerate(row) if cell)


def _filled(batch: Batch, start: int = 0) -> np.ndarray:
    """Count the filled cells of each row, from a column on."""
    columns = [column for column in batch.columns[start:] if column.null_count < len(batch)]
    gapped = [column for column in columns if column.null_count]
    valid = mask_of(pa.concat_arrays(together(pc.is_valid, gapped))) if gapped else np.zeros(0, np.bool_)
    counts: np.ndarray = valid.reshape(-1, len(batch)).sum(axis=0) + (len(columns) - len(gapped))
    return counts


def _tidy(raw: Batch) -> Batch:
    batch = Batch(raw.numbers, raw.lengths, together(cells.tidy, raw.columns))
    return batch.keep(_filled(batch) > 0)
