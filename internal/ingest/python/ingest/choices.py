"""The one way in which the importer decides what a file means.

A choice lists its readings, and then weighs clues, strongest first. If one reading is left, that
is the answer. If several are, the uploader is asked.
"""

from collections.abc import Callable, Collection, Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

Reading = TypeVar("Reading")


@dataclass(frozen=True)
class Options:
    """What the uploader said about the file. docs/files.md describes each."""

    sheet: str = ""
    header_row: int | None = None
    encoding: str = ""
    separator: str = ""
    multiline: bool | None = None
    decimal: str = ""
    dayfirst: bool | None = None
    yearfirst: bool | None = None
    century: int | None = None
    swapped: bool | None = None
    totals: str = ""
    locale: str = ""


class Choice(NamedTuple):
    """How the uploader picks a reading, and what the file then says."""

    option: str
    value: str
    example: str


class Clue(NamedTuple):
    """If it holds, only these readings remain. A clue that would leave none is passed over."""

    holds: object
    readings: Collection[object]
    reason: str = ""


class Question(Exception):
    """The file has several readings, and nothing in it tells them apart."""

    def __init__(self, doubt: str, choices: Iterable[Choice]) -> None:
        self.doubt, self.choices = doubt, list(choices)


def choose(
    doubt: str,
    readings: Mapping[Reading, Choice],
    clues: Iterable[Clue],
    outcome: Callable[[Reading], Hashable] = lambda reading: reading,
) -> tuple[Reading, str]:
    """Return the reading that the clues leave, and the reason. Those of one outcome count as one."""
    left, reason, clues = list(readings), "", iter(clues)
    while len(set(map(outcome, left))) > 1:
        if (clue := next(clues, None)) is None:
            raise Question(doubt, (readings[reading] for reading in left))
        if clue.holds:
            left, reason = [reading for reading in left if reading in clue.readings] or left, clue.reason
    return left[0], reason
