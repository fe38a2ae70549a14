"""Works out what separates a text file's fields."""

import csv
import io
import itertools
import re
from collections import Counter

from glovebox.tasks.ingest import cells
from glovebox.tasks.ingest.options import Warnings

# In a tie the first wins: commas are also found in numbers and prose, and tabs are not.
_USUAL = "\t;|,"
_UNUSUAL = "\x01^~¦"  # Hive's, and those chosen because no value has them
_SAMPLE_ROWS = 300
_RULE = re.compile(r"-*(\+-{2,})+\+?")


def detect(text: str, warnings: Warnings) -> str:
    """Return the separator of a file that begins with text, or nothing if it has one column."""
    if declared := re.match(r'"?sep=([^"\r\n])"?\s', text):
        return declared[1]
    first_line = text.partition("\n")[0]
    unusual = "" if any(separator in first_line for separator in _USUAL) else _UNUSUAL
    candidates = _USUAL + "".join(separator for separator in unusual if separator in first_line)
    best = max(candidates, key=lambda separator: _agreeing_rows(text, separator))
    if _agreeing_rows(text, best):
        return best
    if _is_spaced(_split(text, " ")):
        warnings.add("Spaces were taken to separate the columns. Set separator if they don't.")
        return " "
    return ""


def is_rule(row: list[str]) -> bool:
    """Report whether row is a line of the grid that psql and mysql draw."""
    return len(row) == 1 and bool(_RULE.fullmatch(row[0]))


def _split(text: str, separator: str) -> list[list[str]]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = itertools.islice(reader, _SAMPLE_ROWS)
    return [row for row in rows if any(map(str.strip, row)) and not is_rule(row)]


def _agreeing_rows(text: str, separator: str) -> int:
    """Return how many rows separator splits alike, or 0 if it is just part of the text."""
    rows = _split(text, separator)
    table = list(itertools.dropwhile(lambda row: len(row) == 1, rows))
    widths = Counter(len(row) for row in table if len(row) > 1)
    if not widths:
        return 0
    if len(table) < len(rows):  # it is not in the first row, which may yet be a title
        if widths.total() == 1 or widths.total() * 5 < len(table) * 3:
            return 0
        if all(cells.kind(separator.join(row).strip()) != "text" for row in table):
            return 0  # one column, of values such as 1,5
    return max(widths.values())


def _is_spaced(rows: list[list[str]]) -> bool:
    """Report whether rows are names over values, with numbers in some column."""
    header, *body = [[cell for cell in row if cell] for row in rows] or [[]]
    if len(header) <= 1 or not body or any(len(row) != len(header) for row in body):
        return False
    if any(cells.kind(" ".join(row)) != "text" for row in body):
        return False  # one column, of values such as 1 200
    columns = zip(*body, strict=True)
    return any(all(cells.kind(cell) == "number" for cell in column) for column in columns)
