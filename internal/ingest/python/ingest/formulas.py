"""Calculates the formulas that a workbook was saved without the results of."""

import re
from pathlib import Path

import ironcalc
from openpyxl.styles.numbers import is_date_format
from openpyxl.utils.datetime import from_excel

from glovebox.task import Refusal
from ingest.notes import quote
from ingest.xlsx import Cell, Formula, name_of

# What IronCalc gives where a spreadsheet might have given a value.
_FAILURES = ("#NAME?", "#ERROR!", "#CIRC!", "#N/IMPL", "#N/IMPL!", "#REF!", "#SPILL!", "#CALC!")
_FUNCTION = re.compile(r'"[^"]*"|\'[^\']*\'|([A-Za-z_][\w.]*)\(')


class Calculator:
    """A workbook, with all of its formulas calculated when first needed."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._model: ironcalc.Model | None = None

    def results(self, sheet: str, formulas: dict[Cell, Formula], *, is_1904: bool) -> dict[Cell, object]:
        """Return the result of each formula, or refuse the first that can't be calculated."""
        first = next(iter(formulas))
        if is_1904:
            raise _refusal(first, formulas[first], "the workbook counts its dates from 1904")
        try:
            if self._model is None:
                self._model = ironcalc.load_from_xlsx(str(self._path), "en", "UTC", "en")
                self._model.evaluate()
            position = [own["name"] for own in self._model.get_worksheets_properties()].index(sheet)
        except BaseException as error:  # a panic in Rust is no Exception
            raise _refusal(first, formulas[first], f"{error!s:.200}") from None
        known: dict[str, bool] = {}
        results: dict[Cell, object] = {}
        for (row, column), formula in formulas.items():
            value = self._model.get_cell_value(position, row + 1, column + 1)
            # IFERROR would hide that a function is unknown.
            for name in filter(None, _FUNCTION.findall(formula.text)):
                if not known.setdefault(name, known.get(name) or _is_known(name)):
                    raise _refusal((row, column), formula, f"{name} is not a known function")
            if value in _FAILURES:
                raise _refusal((row, column), formula, f"it gives {value}")
            if isinstance(value, float):
                value = from_excel(value) if is_date_format(formula.format) else float(f"{value:.15g}")
            results[row, column] = "" if value is None else value
        return results


def _is_known(function: str) -> bool:
    trial = ironcalc.create("trial", "en", "UTC", "en")
    trial.set_user_input(0, 1, 1, f"={function}()")
    trial.evaluate()
    return bool(trial.get_cell_value(0, 1, 1) != "#NAME?")


def _refusal(cell: Cell, formula: Formula, why: str) -> Refusal:
    return Refusal(
        f"cell {name_of(cell)} has the formula {quote('=' + formula.text)} "
        f"with no saved result, which can't be calculated here ({why}): "
        "open the file in a spreadsheet and save it"
    )
