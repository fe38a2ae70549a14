"""Turns a sheet into typed batches in two readings: one decides the types, one converts."""

import copy
from collections import Counter
from collections.abc import Iterator

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from glovebox.task import Refusal
from glovebox.tasks.ingest import cells, totals
from glovebox.tasks.ingest.column import Column, Typist
from glovebox.tasks.ingest.options import Options, Warnings, name_rows, quote
from glovebox.tasks.ingest.profile import Profile
from glovebox.tasks.ingest.sheet import Batch, Mask, Row, Sheet, mask_of

_FOOT_ROWS = 12
_SUMMARY_ROWS = 3


class Table:
    """A sheet whose types are known."""

    def __init__(self, sheet: Sheet, options: Options, warnings: Warnings) -> None:
        self._sheet, self._options, self._warnings = sheet, options, warnings
        self._profiles: list[Profile] = []
        self._end = np.iinfo(np.int64).max  # the number of the first row below the data
        self._odd_rows: Counter[str] = Counter()
        self._first_odd: dict[str, int] = {}

        # The foot is judged apart, or the word "Total" would make text of a column of dates.
        foot = self._without_notes(self._profile_all_but_foot())
        self._profile(foot.keep(foot.numbers < foot.numbers[-1]) if len(foot) else foot)
        if len(foot) and not self._ends_with_total(foot):
            self._profile(foot.keep(foot.numbers == foot.numbers[-1]))
        self._warn_of_summaries(foot)

        names = self._names()
        self._columns = self._decide(names, warnings)
        self.schema = pa.schema([(names[c], column.type) for c, column in self._columns.items()])
        if not self._columns:
            raise Refusal("it has no columns")

    def batches(self) -> Iterator[pa.RecordBatch]:
        """Yield the data, and then warn of what was odd about its rows."""
        watcher = totals.Totals()
        for batch in self._body():
            typed = [column.convert(batch.columns[c]) for c, column in self._columns.items()]
            watcher.add(batch, typed)
            yield pa.RecordBatch.from_arrays(typed, schema=self.schema)
        watcher.warn(self._warnings)
        for oddity, count in self._odd_rows.items():
            self._warnings.add(f"{name_rows(self._first_odd[oddity], count)} {oddity}")

    def _body(self) -> Iterator[Batch]:
        """Yield the tidy rows of data."""
        self._odd_rows.clear()
        for raw in self._sheet.batches():
            batch = raw.keep(raw.numbers < self._end)
            if len(batch) and self._sheet.literal:
                yield Batch(batch.numbers, [cells.compose(values) for values in batch.columns])
            elif len(batch):
                yield self._tidy(batch)

    def _tidy(self, raw: Batch) -> Batch:
        names = self._sheet.names
        batch = Batch(raw.numbers, [cells.tidy(values) for values in raw.columns])
        filled, heading = np.zeros(len(batch), np.bool_), np.full(len(batch), any(names[1:]))
        for name, values in zip(names, batch.columns, strict=True):
            filled |= mask_of(values.is_valid())
            if name and heading.any():
                heading &= mask_of(pc.equal(values, name))
        last_named = max((c for c, name in enumerate(names) if name), default=len(names) - 1)
        short = filled & mask_of(raw.columns[last_named].is_null())
        self._note(batch, heading, "repeats the header, and was left out.")
        self._note(batch, short, "has fewer fields than the header. The last were read as missing.")
        return batch.keep(filled & ~heading)

    def _note(self, batch: Batch, which: Mask, oddity: str) -> None:
        if which.any():
            self._odd_rows[oddity] += int(which.sum())
            self._first_odd.setdefault(oddity, int(batch.numbers[which][0]))

    def _profile(self, batch: Batch) -> None:
        self._profiles += [Profile(name) for name in self._sheet.names[len(self._profiles) :]]
        for profile, values in zip(self._profiles, batch.columns, strict=False):
            profile.add(values, batch.numbers)

    def _profile_all_but_foot(self) -> Batch:
        foot = Batch.of(0, [])
        for batch in self._body():
            if self._sheet.literal:
                self._profile(batch)
                continue
            both = foot.followed_by(batch)
            at_foot = np.arange(len(both)) >= len(both) - _FOOT_ROWS
            self._profile(both.keep(~at_foot))
            foot = both.keep(at_foot)
        return foot

    def _without_notes(self, foot: Batch) -> Batch:
        """Leave out the notes that end the sheet."""
        gaps = np.diff(foot.numbers, prepend=foot.numbers[:1]) > 1
        top = len(foot)
        while top > 1 and sum(map(bool, foot.row(top - 1))) == 1:
            top -= 1
        for i in range(top, len(foot)):
            if totals.is_note(foot.row(i), set_apart=bool(gaps[i])):
                first = max((j for j in range(top, i + 1) if gaps[j]), default=i)  # a note may have a heading
                self._end = int(foot.numbers[first])
                self._warnings.add(
                    f"{name_rows(self._end, len(foot) - first)} was left out as a note below the "
                    f"table: {totals.show(foot.row(first))}."
                )
                return foot.keep(foot.numbers < self._end)
        return foot

    def _warn_of_summaries(self, foot: Batch) -> None:
        """Warn of an average or a closing balance at the end, unless such labels are the data."""
        found = [i for i in range(len(foot)) if totals.is_summary(foot.row(i))]
        if found and found[0] >= max(2, len(foot) - _SUMMARY_ROWS):
            self._warnings.add(
                f"Row {foot.numbers[found[0]]} ({totals.show(foot.row(found[0]))}) looks like a summary "
                "of the rows above it. It was kept: leave it out of any sum."
            )

    def _ends_with_total(self, foot: Batch) -> bool:
        """Leave out the last row if it is called a total, and the arithmetic agrees."""
        row, number = foot.row(len(foot) - 1), int(foot.numbers[-1])
        if not totals.is_labelled(row):
            return False
        end, self._end = self._end, number
        columns = self._decide(self._sheet.names, Warnings())
        numeric = {c: col for c, col in columns.items() if col.type in (pa.int64(), pa.float64())}
        watcher = totals.Totals()
        for batch in self._body():
            watcher.add(batch, [column.convert(batch.columns[c]) for c, column in numeric.items()])
        if watcher.are_summed_by([self._number_in(row, c) for c in numeric]):
            self._warnings.add(
                f"Row {number} ({totals.show(row)}) is a totals row: it adds up the rows above "
                "it. It was left out, as it would double a sum."
            )
            return True
        self._end = end
        return False

    def _number_in(self, row: Row, c: int) -> float | None:
        """Read one more cell as its column would."""
        profile, cell = copy.deepcopy(self._profiles[c]), pa.array([row[c] or None], pa.string())
        profile.add(cell, np.zeros(1, np.int64))
        column = Typist(self._sheet, self._profiles, self._options, Warnings()).decide("", profile)
        value = column.convert(cell)[0].as_py()
        return value if isinstance(value, int | float) else None

    def _decide(self, names: list[str], warnings: Warnings) -> dict[int, Column]:
        typist = Typist(self._sheet, self._profiles, self._options, warnings)
        return {
            c: typist.decide(names[c], profile)
            for c, profile in enumerate(self._profiles)
            if not profile.is_empty or self._is_wanted_empty(self._sheet.names[c])
        }

    def _is_wanted_empty(self, name: str) -> bool:
        """Report whether a column with no values is one, and not a margin or a null JSON object."""
        is_object = self._sheet.literal and any(other.startswith(f"{name}.") for other in self._sheet.names)
        return bool(name) and not is_object

    def _names(self) -> list[str]:
        """Return a distinct name for each column."""
        given = self._sheet.names
        names, taken, position = [], set(), 0
        reserved = set(given)
        for name, profile in zip(given, self._profiles, strict=True):
            position += bool(name) or not profile.is_empty
            unique = base = name or f"column_{position}"
            copies = 1
            while unique in taken or (unique != name and unique in reserved):
                copies += 1
                unique = f"{base}_{copies}"
            if name and unique != name:
                self._warnings.add(f"A second column {quote(name)} was named {quote(unique)}.")
            if name or not profile.is_empty:
                taken.add(unique)
            names.append(unique)
        return names
