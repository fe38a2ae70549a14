"""Chooses what separates a text file's fields."""

import csv
import io
import itertools
import re
from collections import Counter
from collections.abc import Iterator

from ingest import cells
from ingest.choices import Choice, Clue, choose
from ingest.notes import Notes, quote
from ingest.sheet import Row

_USUAL = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma"}
_UNUSUAL = "\x01^~¦"  # Hive's, and those chosen because no value has them
_SAMPLE_ROWS = 300
_RULE = re.compile(r"-*(\+-{2,})+\+?")


def find(text: str, notes: Notes) -> str:
    """Return the separator of a file that begins with text, or nothing if it has one column."""
    if declared := re.match(r'"?sep=([^"\r\n])"?\s', text):
        return declared[1]
    first_line = text.partition("\n")[0]
    unusual = "" if any(separator in first_line for separator in _USUAL) else _UNUSUAL
    splits = {s: _split(text, s) for s in (*_USUAL, *unusual) if s in (text if s in _USUAL else first_line)}
    agreeing = {
        separator: count for separator, rows in splits.items() if (count := _agreeing(rows, separator))
    }
    if agreeing:
        widest = {separator: max(splits[separator][:10], key=len) for separator in agreeing}
        readings = {
            s: Choice("separator", _USUAL.get(s, s), ", ".join(map(quote, widest[s][:5]))) for s in agreeing
        }
        return choose(
            "more than one character could separate its fields", readings, _clues(text, splits, agreeing)
        )[0]
    if _is_spaced(_split(text, " ")):
        notes.add("Spaces were taken to separate the columns", advice="Set separator if they don't.")
        return " "
    return ""


def _clues(text: str, splits: dict[str, list[Row]], agreeing: dict[str, int]) -> Iterator[Clue]:
    most = max(agreeing.values())
    yield Clue(True, [s for s, count in agreeing.items() if count == most], "it splits the most rows alike")
    yield Clue(True, ["\t"], "values hardly ever have tabs")
    torn = {s: sum('"' in cell for row in splits[s] for cell in row) for s in agreeing}
    yield Clue(True, [s for s in agreeing if torn[s] == min(torn.values())], "it respects the quotes")
    yield Clue(
        not re.search(r"(?<!\d),(?! )|,(?![\d ])", text),
        agreeing.keys() - {","},
        "commas are in numbers and prose",
    )
    typed = {
        s: sum(cells.kind(cell.strip()) != "text" for row in splits[s][:20] for cell in row[:50])
        for s in agreeing
    }
    yield Clue(
        True, [s for s in agreeing if typed[s] == max(typed.values())], "it finds the most numbers and dates"
    )


def is_rule(row: Row) -> bool:
    """Report whether row is a line of the grid that psql and mysql draw."""
    return len(row) == 1 and bool(_RULE.fullmatch(row[0]))


def unwrapped(text: str) -> str:
    """Return the lines inside the quotes, if a spreadsheet has saved each as one cell."""
    found = [
        re.fullmatch(r'"((?:[^"]|"")*)"[;,\t]*', line) for line in text.splitlines()[:_SAMPLE_ROWS] if line
    ]
    inner = [match[1].replace('""', '"') for match in found if match]
    is_prose = bool(inner) and not re.search(r"[,;|\t](?! )", inner[0])
    return "\n".join(inner) if len(inner) > 1 and all(found[:-1]) and not is_prose else ""


def _split(text: str, separator: str) -> list[Row]:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=separator, skipinitialspace=True)
    rows = itertools.islice(reader, _SAMPLE_ROWS)
    return [row for row in rows if any(map(str.strip, row)) and not is_rule(row)]


def _agreeing(rows: list[Row], separator: str) -> int:
    """Return how many rows a separator splits alike, or 0 if it is just part of the text."""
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


def _is_spaced(rows: list[Row]) -> bool:
    """Report whether rows are names over values, with numbers in some column."""
    header, *body = [[cell for cell in row if cell] for row in rows] or [[]]
    if len(header) <= 1 or not body or any(len(row) != len(header) for row in body):
        return False
    if any(cells.kind(" ".join(row)) != "text" for row in body):
        return False  # one column, of values such as 1 200
    return any(all(cells.kind(cell) == "number" for cell in column) for column in zip(*body, strict=True))
