"""Chooses the row that has a table's names, below any titles and details of the export."""

import functools
import itertools
import re
from collections.abc import Iterator

from glovebox.task import Refusal
from ingest import words
from ingest.choices import Choice, Clue, choose
from ingest.grid import Grid
from ingest.levels import Levels
from ingest.notes import Notes, name_rows, quote
from ingest.sheet import Header, Row, Sheet, check_width

_SAMPLE_ROWS = 100
_SAMPLE_CELLS = 50_000
_FEWEST_ROWS = 8
_MAX_PREAMBLE = 60
_PLAIN = re.compile(r"(0|[1-9][0-9]*)(\.[0-9]+)?")


def find(sheet: Sheet, start: int, header_row: int | None, notes: Notes) -> Header | None:
    """Return the header of the first table after so many rows, if there is one."""
    grid = Grid(_sample(sheet, start, header_row or 0))
    if not any(cell.strip(",;|") for i in grid.used for cell in grid.rows[i].values()):
        return None
    levels = Levels(grid, sheet.merges)
    if header_row is None:
        top = _choose_start(grid)
        if levels.names_index(top - 1) and grid.is_data(top):
            top -= 2
        is_named = _choose_named(grid, top)
        top, bottom = levels.around(top) if is_named else (top, top - 1)
        _note_preamble(grid, top, notes)
    elif header_row and (header_row > len(grid.rows) or not grid.rows[header_row - 1]):
        raise Refusal(f"header_row is {header_row}, but that row is empty")
    elif header_row:
        top, bottom = header_row - 1, levels.extend_by_merges(header_row - 1)
    else:
        top, bottom = grid.used[0], grid.used[0] - 1

    if bottom < top:
        names = [""] * max(grid.lengths[i] for i in (top, *grid.below(top)))
        if header_row is None:
            fact = "The first row looks like data, so the columns were named column_1, column_2 and so on"
            notes.add(fact, advice=f"If it is the header, set header_row to {top + 1}.")
        return Header(names, top, typed=_typed(grid, top))
    if bottom > top:
        notes.add("A header of several rows was joined into one", name_rows(range(top + 1, bottom + 2)))
    names, last = levels.names(top, bottom), bottom
    for i in range(bottom + 1, min(bottom + 4, len(grid.rows))):
        # Whoever picks the upper of two rows of names doesn't mean the lower for data.
        is_passed_over = (
            header_row and len(grid.unlike(i)) > 1 and grid.is_labels(i) and not grid.is_odd_data(i)
        )
        if (i == last + 1 or grid.first_cell(i).startswith("{")) and (
            is_passed_over or grid.describes(i, bottom)
        ):
            last = i
    if any(cell.strip("-:") for i in range(bottom + 1, last + 1) for cell in grid.rows[i].values()):
        detail = f"{name_rows(range(bottom + 2, last + 2))}: {grid.show(bottom + 1)}"
        notes.add("Units or labels below the header were left out", detail)
    above = [[grid.rows[i].get(c, "") for c in range(grid.lengths[i])] for i in grid.used if i <= last]
    return Header(names, last + 1, above, _typed(grid, last))


def _sample(sheet: Sheet, start: int, header_row: int) -> list[Row]:
    sample: list[Row] = []
    rows = size = 0
    for i, row in enumerate(sheet.rows()):
        sample.append(row if i >= start else [])
        check_width(len(row))
        if i >= max(start, header_row) and any(row):
            rows, size = rows + 1, size + len(row) - row.count("")
            if rows >= _SAMPLE_ROWS or (rows >= _FEWEST_ROWS and size >= _SAMPLE_CELLS):
                break
    return sample


def _typed(grid: Grid, i: int) -> list[int]:
    return [c for c, kind in grid.typed(i).items() if kind in ("number", "date")]


def _note_preamble(grid: Grid, top: int, notes: Notes) -> None:
    if above := [i for i in grid.used if i < top]:
        detail = f"{name_rows([i + 1 for i in above])}, from {quote(grid.first_cell(above[0]))}"
        notes.add("What is above the table was left out", detail, advice="Set header_row if that is wrong.")


def _choose_start(grid: Grid) -> int:
    """Return the row at which the table begins: the first of some width, unless a later one has the names."""
    early = [i for i in grid.used[:_MAX_PREAMBLE] if not _is_comment(grid, i)] or grid.used[:1]
    wide = [i for i in early if len(grid.rows[i]) > 1]
    if not wide or (grid.rows[early[0]].keys() == {1} and grid.rows[early[-1]].keys() == {0, 1}):
        return early[0]  # one column, or a Series from pandas, whose index has no name
    top = wide[0]
    if top - 1 in early and grid.lengths[top - 1] > 1 and grid.known_names(top - 1) and grid.is_data(top):
        return top - 1  # a header that names one column
    for later in filter(functools.partial(_may_be_names, grid), wide[1:]):
        readings = {i: Choice("header_row", str(i + 1), grid.show(i)) for i in (top, later)}
        clues = _start_clues(grid, top, later, [i for i in wide if i < later])
        if choose(f"row {top + 1} or row {later + 1} could be the header", readings, clues)[0] == top:
            break
        top = later
    return top


def _is_comment(grid: Grid, i: int) -> bool:
    is_shaped = len(grid.rows[i]) > 1 and grid.lengths[i] == grid.lengths[grid.used[len(grid.used) // 2]]
    return grid.first_cell(i).startswith(("# ", "```")) and not is_shaped


def _may_be_names(grid: Grid, i: int) -> bool:
    """Report whether row i is the last of some rows of names, but for those that describe it."""
    above = [j for j in grid.used if j < i]
    if (
        grid.is_data(i)
        or grid.rows[i] == grid.rows[above[-1]]
        or any(grid.describes(i, j) for j in above[-3:])
    ):
        return False
    if grid.typed(i):
        after = grid.used[len(above) + 1]
        is_last = not grid.is_labels(after) or grid.describes(after, i) or grid.is_odd_data(after)
        return is_last and grid.is_labels(i)
    if grid.has_values(i) or words.is_detail(grid.first_cell(i)) or not grid.below(i):
        return False
    is_set_off = above[-1] < i - 1 or grid.first_cell(above[-1]).endswith((":", "："))
    outranks = (
        len(grid.rows[j]) < len(grid.rows[i]) and grid.known_names(j) < grid.known_names(i) for j in above
    )
    return is_set_off or all(outranks)


def _start_clues(grid: Grid, top: int, later: int, above: list[int]) -> Iterator[Clue]:
    """Weigh whether the rows above a row of names are a table that begins at top, or a preamble."""
    rows, body, table, preamble = grid.rows, above[1:], [top], [later]
    typed, unlike, is_odd = grid.typed(later), grid.unlike(later), grid.is_odd_data(later)
    widest = max(len(rows[i]) for i in above)
    is_gap, is_narrower = above[-1] < later - 1, widest < len(rows[later])
    keys = [grid.first_cell(i) for i in above]
    is_keyed = any(
        map(words.is_detail, keys[1:] if len(keys) > 2 and not grid.has_values(above[0]) else keys)
    )
    yield Clue(rows[later] == rows[top], table, "the header is repeated")
    yield Clue(all(key.endswith((":", "：")) for key in keys), preamble, "they are details")
    yield Clue(is_keyed and (is_narrower or (widest == 2 and typed and not is_odd)), preamble, "likewise")
    if not typed:
        is_title = not body and is_narrower and (grid.known_names(later) or not grid.known_names(top))
        yield Clue(True, preamble if is_title else table, "among text, only a title stands out")

    named = [i for i in (top, later) if any(words.is_name(rows[i].get(c, "")) for c in unlike)]
    is_alike = body and all(grid.is_data(i, later) or typed.keys().isdisjoint(grid.kinds[i]) for i in body)
    goes_on = is_odd or (is_alike and later not in named)
    yield Clue(goes_on and not is_gap and not is_narrower, table, "a row of data has words")
    valued = sum(map(grid.has_values, body))
    yield Clue(valued > 1 and 3 * valued >= 2 * len(body), table, "it is a table of its own")
    is_headed = grid.known_names(top) > 1 or (widest > 2 and len(body) > 1)
    yield Clue(is_gap and body and is_headed and not grid.has_values(top), table, "likewise")
    if not body:
        is_partial = len(set(rows[top].values())) < len(rows[later])
        yield Clue(is_partial or is_gap or grid.has_values(top), preamble, "it is a title, or names groups")
        yield Clue(len(unlike) == 1, named, "only one has a column's usual name")
        yield Clue(len(unlike) < len(typed), table, "a row of data has gaps and words")
    is_details = widest == 2 and any(map(grid.has_values, above)) and not (is_gap and grid.is_labels(top))
    yield Clue(is_details and (is_narrower or later in named), preamble, "they are details")
    yield Clue(2 * widest <= len(rows[later]) and not is_gap, preamble, "they are titles")


def _choose_named(grid: Grid, top: int) -> bool:
    """Report whether a table's first row is its header."""
    readings = {
        True: Choice("header_row", str(top + 1), f"{grid.show(top)} names the columns"),
        False: Choice("header_row", "0", "there is no header"),
    }
    return choose(f"row {top + 1} could be the header or data", readings, _named_clues(grid, top))[0]


def _named_clues(grid: Grid, top: int) -> Iterator[Clue]:
    names, data = [True], [False]
    row, typed, alike = grid.rows[top], grid.typed(top), grid.alike(top)
    below = [grid.rows[j] for j in grid.below(top) if grid.rows[j] != row]
    texts = [c for c, kind in grid.kinds[top].items() if kind == "text" and c not in typed]
    # A survey's column may have its own name as its only value.
    recurs = any({row[c]} < {other[c] for other in below if c in other} for c in texts)
    yield Clue(
        len(grid.used) == 1 and grid.has_values(top) and not grid.known_names(top), data, "it is alone"
    )
    yield Clue(grid.is_labels(top), names, "it has names over values")
    if not alike:
        is_bare = typed.keys() - {0} and len(row) > 1 and row.keys().isdisjoint(typed)
        yield Clue(grid.known_names(top) or not (is_bare or recurs), names, "all is text")
        return
    over_values = [
        c for c in grid.unlike(top) if all(grid.kinds[j].get(c) != "text" for j in grid.below(top))
    ]
    yield Clue(over_values and not grid.is_odd_data(top), names, "only some names are numbers")
    yield Clue(recurs or any(typed[c] != "number" for c in alike), data, "it is like the rest")

    own, *others = (_numbers(cells, alike) for cells in (row, *below))
    rises, is_year = _rises(own), grid.has_years(top, 1)
    is_corner = (
        all(words.is_name(row[c]) for c in texts)
        if texts
        else 0 not in row and all(0 in other for other in below)
    )
    yield Clue(is_corner and (rises or is_year or len(set(own)) == len(own) > 2), names, "it begins as one")
    step = _step(own) if all(_step(other) != _step(own) for other in others) else 0
    yield Clue(step == 1 and own[0] <= bool(texts), names, "it counts the columns")
    is_whole = [all(number % 1 == 0 for number in numbers) for numbers in (own, *others)]
    stands_out = (len(own) > 2 and 2 * sum(map(_rises, others)) < len(others)) or not any(is_whole[1:])
    is_count = texts and own == [1, 2] and own not in others
    yield Clue(not (step or is_count or is_year or (texts and rises and is_whole[0] and stands_out)), data)


def _numbers(row: dict[int, str], columns: list[int]) -> list[float]:
    """Return a row's numbers, if they are all plain ones."""
    found = [row.get(c, "") for c in columns]
    return list(map(float, found)) if all(map(_PLAIN.fullmatch, found)) else []


def _rises(values: list[float]) -> bool:
    return len(values) > 1 and all(a < b for a, b in itertools.pairwise(values))


def _step(values: list[float]) -> float:
    """Return the step of three numbers or more that are evenly spaced, or else zero."""
    steps = {round(b - a, 9) for a, b in itertools.pairwise(values)}
    return steps.pop() if len(values) > 2 and len(steps) == 1 else 0
