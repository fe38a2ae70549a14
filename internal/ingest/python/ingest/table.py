"""Turns one table's rows into typed batches.

Types are decided from all the values, so in general the rows are read twice. A long table is
converted during the first reading by what its first rows suggest, and that usually stands.
"""

import itertools
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import suppress
from typing import Protocol

import numpy as np
import pyarrow as pa

from glovebox.task import Refusal
from ingest import body, cells, totals, words
from ingest.choices import Options, Question
from ingest.columns import Column, Typist
from ingest.evidence import Evidence, gather
from ingest.notes import Notes, name_rows, quote
from ingest.sheet import Batch, Floats, Header, Integers, Mask, Sheet, together

_HEAD_ROWS = 1000
_HEAD_CELLS = 2_000_000
_FOOT_ROWS = 30
_MOST_AMOUNTS = 24  # columns, in which to look for totals
_MOST_OUTLIERS = 32

Plan = dict[int, tuple[str, Column]]  # the name of each column that is kept, and how to read it


class Output(Protocol):
    """An Arrow file that is being sent."""

    def write(self, columns: Sequence[pa.Array]) -> None:
        """Add some rows."""


class Table:
    """One table of a sheet."""

    def __init__(self, sheet: Sheet, header: Header, options: Options, notes: Notes) -> None:
        self._sheet, self._header, self._options, self._notes = sheet, header, options, notes
        self.body = body.Body(sheet, header, options, notes)
        self._whole: Batch | None = None  # all the rows, if they are few
        self._evidence: list[Evidence] = []

    def write(self, begin: Callable[[pa.Schema], Output]) -> None:
        """Send the table. If begin is called again, the output that it gave before doesn't count."""
        ledger, draft = self._survey(begin)
        if len(unwanted := self._unwanted(ledger)):
            self._survey(None, unwanted)
            draft = None
        plan = self._plan(self._notes)
        if plan != draft:
            output = begin(_schema(plan))
            for batch in self._batches(unwanted):
                output.write(_convert(plan, batch, {}))

    def _batches(self, unwanted: Integers | None = None) -> Iterator[Batch]:
        """Yield the rows, of which the first batch has enough to go by."""
        batches: Iterable[Batch] = [self._whole] if self._whole else self._read()
        for batch in batches:
            yield batch if unwanted is None else batch.keep(~np.isin(batch.numbers, unwanted))

    def _read(self) -> Iterator[Batch]:
        rest, head = iter(self.body), list[Batch]()
        for batch in rest:
            head.append(batch)
            if (rows := sum(map(len, head))) >= _HEAD_ROWS or rows * len(batch.columns) >= _HEAD_CELLS:
                break
        if head:
            following = list(itertools.islice(rest, 1))
            first = Batch.joined(head)
            self._whole = None if following else first
            yield from itertools.chain([first], following, rest)

    def _survey(
        self,
        begin: Callable[[pa.Schema], Output] | None,
        unwanted: Integers | None = None,
        *,
        every_row: bool = False,
    ) -> tuple["_Amounts", Plan | None]:
        """Gather the evidence and the amounts. Return the plan too, if the table was written by one."""
        self._evidence, amounts = [], _Amounts(every_row=every_row)
        guess: Plan = {}
        output: Output | None = None
        for number, batch in enumerate(self._batches(unwanted)):
            self._evidence += [Evidence() for _ in range(len(self._evidence), len(batch.columns))]
            typed = self._gather(batch, guess)
            if number == 0:
                amounts.choose_columns(self._evidence, self._plan_or_none() or {})
                guess = {} if self._whole else self._plan_or_none() or {}
                output = begin(_schema(guess)) if begin and guess else None
            if output:
                try:
                    output.write(_convert(guess, batch, typed))
                except pa.ArrowInvalid:  # such as a fraction among what were integers
                    output = None
            amounts.add(batch, typed)
        return amounts, guess if output else None

    def _gather(self, batch: Batch, guess: Plan) -> dict[int, pa.Array]:
        """Count a batch's values, and return the columns that it took no more than converting to judge."""
        typed = {}
        for c, (_, column) in guess.items():
            values, evidence = batch.columns[c], self._evidence[c]
            plain = column.convert_plain(values)
            if plain is not None and column.learns_nothing(evidence, values, plain):
                evidence.count[column.kind] += len(plain) - plain.null_count
                typed[c] = plain
        rest = [
            c for c, values in enumerate(batch.columns) if c not in typed and values.null_count < len(values)
        ]
        gather([self._evidence[c] for c in rest], [batch.columns[c] for c in rest], batch.numbers)
        return typed

    def _unwanted(self, amounts: "_Amounts") -> Integers:
        """Return the numbers of the rows that are totals, or remarks below the table."""
        if not amounts.parts:
            return np.zeros(0, np.int64)
        ledger = amounts.ledger()
        rows = ledger.rows
        at_foot = np.arange(len(rows)) >= len(rows) - _FOOT_ROWS
        is_remark = np.zeros(len(rows), np.bool_)
        if not self._sheet.literal:
            typed = {c for c, evidence in enumerate(self._evidence) if evidence.kind() != "text"}
            first = [cell or name for cell, name in zip(rows.row(0), self._header.names, strict=False)]
            is_remark[at_foot] = body.remarks(rows.keep(at_foot), first, typed)
        data = ~is_remark
        ledger = totals.Ledger(ledger.amounts[data], ledger.weights[data], rows.keep(data), ledger.columns)
        found = totals.find(ledger, self._options.totals)
        if found is None or (
            ledger.weights.max() > 1 and any(1 < entry < len(ledger.weights) - _FOOT_ROWS for entry in found)
        ):
            return self._unwanted(self._survey(None, every_row=True)[0])  # there may be more, among the runs
        if is_remark.any():
            text = next(filter(None, rows.row(int(is_remark.argmax()))))
            self._notes.add("Remarks were left out", f"{name_rows(rows.numbers[is_remark])}: {quote(text)}")
        if found:
            labels = [cell for cell in ledger.rows.row(found[-1]) if cells.kind(cell) == "text"]
            label = next(filter(words.has_total, labels), "".join(labels[:1]))
            detail = name_rows(ledger.rows.numbers[found]) + (f", such as {quote(label)}" if label else "")
            fact = "Totals were left out, as they would double a sum"
            self._notes.add(fact, detail, advice="Set totals to keep if they are data.")
        return np.append(rows.numbers[is_remark], ledger.rows.numbers[found])

    def _plan_or_none(self) -> Plan | None:
        with suppress(Question):
            return None if self._whole else self._plan(Notes())
        return None

    def _plan(self, notes: Notes) -> Plan:
        given = self._header.names + [""] * (len(self._evidence) - len(self._header.names))
        self._evidence += [Evidence() for _ in range(len(self._evidence), len(given))]
        # A column with no values is a margin, unless it has a name that isn't that of a null JSON object.
        objects = {name.rpartition(".")[0] for name in given} if self._sheet.literal else set()
        objects |= {name.partition(".")[0] for name in objects}
        kept = [
            c for c, name in enumerate(given) if self._evidence[c].count or (name and name not in objects)
        ]
        if not kept:
            raise Refusal("it has no columns")
        typist = Typist(self._sheet, self._evidence, self._options, notes)
        names = dict(zip(kept, _distinct({c: given[c] for c in kept}, notes), strict=True))
        for c in names.keys() & self._sheet.hidden:
            notes.add("is hidden in the workbook, and was read like the rest", column=names[c])
        return {c: (name, typist.decide(name, self._evidence[c])) for c, name in names.items()}


class _Amounts:
    """Keeps the ledger. Past a table's head, only rows that stand out get entries of their own."""

    def __init__(self, *, every_row: bool) -> None:
        self._every_row = every_row
        self._readers: dict[int, Column] = {}
        self._usual = np.zeros(0)
        self.parts: list[totals.Ledger] = []

    def choose_columns(self, evidence: Sequence[Evidence], plan: Plan) -> None:
        """Take the columns that begin with numbers."""
        numeric = [c for c, own in enumerate(evidence) if 0 < 2 * own.count.get("number", 0) >= own.present()]
        marks = {mark for c in numeric for mark in ".," if f"only {mark}" in evidence[c].count}
        for c in numeric[:_MOST_AMOUNTS]:
            self._readers[c] = Column(
                "number",
                pa.float64(),
                mark=plan[c][1].mark if c in plan else _likely_mark(evidence[c], marks),
            )

    def add(self, batch: Batch, typed: dict[int, pa.Array]) -> None:
        """Take in some rows, of which some columns are already converted."""
        if not len(batch):
            return
        columns = [
            (
                typed[c]
                if c in typed and typed[c].type in (pa.int64(), pa.float64())
                else reader.convert(batch.columns[c])
            ).to_numpy(zero_copy_only=False)
            for c, reader in self._readers.items()
        ]
        amounts = np.array(columns, np.float64).reshape(len(columns), len(batch))
        own = self._stand_out(amounts)
        begins = own | np.append(True, own[:-1])
        starts = np.flatnonzero(begins)
        if not own.all():
            alone = amounts[:, own]
            amounts[np.isnan(amounts)] = 0
            amounts = np.add.reduceat(amounts, starts, axis=1)
            amounts[:, own[starts]] = alone
        weights = np.diff(starts, append=len(batch))
        self.parts.append(totals.Ledger(amounts.T, weights, batch.keep(begins), list(self._readers)))

    def _stand_out(self, amounts: Floats) -> Mask:
        own = np.full(amounts.shape[1], self._every_row)
        own[-_FOOT_ROWS:] = True
        if not self.parts:
            own[:_HEAD_ROWS] = True
            self._usual = np.nan_to_num(abs(amounts[:, 3:_HEAD_ROWS]), posinf=0).max(axis=1, initial=0)
        for column, usual in zip(amounts, self._usual, strict=True):
            if len(large := np.flatnonzero(abs(column) > 2 * usual)) <= _MOST_OUTLIERS:
                own[large] = True
        return own

    def ledger(self) -> totals.Ledger:
        """Return all the entries."""
        amounts, weights = (
            np.concatenate([getattr(p, field) for p in self.parts]) for field in ("amounts", "weights")
        )
        return totals.Ledger(
            amounts, weights, Batch.joined([p.rows for p in self.parts]), list(self._readers)
        )


def _likely_mark(evidence: Evidence, others: set[str]) -> str:
    """Return the mark by which to add up a column before its own is decided."""
    if own := [mark for mark in ".," if f"only {mark}" in evidence.count]:
        return max(own, key=lambda mark: evidence.count[f"only {mark}"])
    doubtful = evidence.first.get("doubtful")
    # Sums come out alike under either, unless some values have no mark: then it most often groups thousands.
    return (
        ","
        if doubtful
        and "." in doubtful.text
        and others != {"."}
        and "dressed" not in evidence.count
        and any(map(str.isdecimal, evidence.sample))
        else ","
        if others == {","}
        else "."
    )


def _distinct(given: dict[int, str], notes: Notes) -> Iterator[str]:
    """Yield a distinct name for each column. One that has none is named after its position."""
    reserved, copies = set(given.values()), defaultdict[str, int](int)
    for c, name in given.items():
        unique = base = name or f"column_{c + 1}"
        copies[base] += 1
        if copies[base] > 1 or (not name and base in reserved):
            unique = next(
                u for n in itertools.count(max(copies[base], 2)) if (u := f"{base}_{n}") not in reserved
            )
            notes.add("was renamed, as another has the same name", column=unique)
        reserved.add(unique)
        yield unique


def _schema(plan: Plan) -> pa.Schema:
    return pa.schema([(name, column.type) for name, column in plan.values()])


def _convert(plan: Plan, batch: Batch, typed: dict[int, pa.Array]) -> list[pa.Array]:
    """Convert those of a batch's columns that aren't yet in typed, and put them there."""
    alike = defaultdict(list)
    for c, (_, column) in plan.items():
        if c >= len(batch.columns):
            typed[c] = pa.nulls(len(batch), column.type)
        elif c not in typed:
            alike[column].append(c)
    for column, positions in alike.items():
        typed.update(
            zip(positions, together(column.convert, [batch.columns[c] for c in positions]), strict=True)
        )
    return [typed[c] for c in plan]
