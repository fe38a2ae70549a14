"""Says so when a library is quietly spoiling a document, and how to mend it."""

import functools
import sys
from collections.abc import Iterable
from typing import Any

from glovebox.charts import fontfiles

_NO_VALUES = (
    "the workbook's formulas have no values until Excel recalculates it, so pandas, previews and phones show "
    "them as {}. Compute each value too, and write both with XlsxWriter: "
    "sheet.write_formula('C2', '=A2*B2', None, value)"
)


def _tell(advice: str) -> None:
    sys.stderr.write(f"Hint: {advice}.\n")


def watch_openpyxl(module: Any) -> None:
    """openpyxl writes a formula or its value, never both."""
    original = module.ExcelWriter.save

    @functools.wraps(original)
    def save(self: Any) -> None:
        book = self.workbook
        cells = (cell for sheet in book.worksheets for cell in getattr(sheet, "_cells", {}).values())
        if any(cell.data_type == "f" for cell in cells):
            _tell(_NO_VALUES.format("empty"))
        elif book.data_only:
            _tell(
                "the workbook was opened with data_only=True, so it is saved without any formulas that it had"
            )
        original(self)

    module.ExcelWriter.save = save


def watch_xlsxwriter(module: Any) -> None:
    """XlsxWriter stores 0 for a formula that it is given no value for."""
    original = module.Workbook._store_workbook

    @functools.wraps(original)
    def store(self: Any) -> None:
        cells = (cell for sheet in self.worksheets() for row in sheet.table.values() for cell in row.values())
        stored = [cell.value for cell in cells if hasattr(cell, "formula")]
        if stored and all(value == 0 for value in stored):
            _tell(_NO_VALUES.format("0"))
        original(self)

    module.Workbook._store_workbook = store


def adapt_reportlab_fonts(ttfonts: Any) -> None:
    """Let ReportLab find a font by its bare name, or one that stands in for it."""
    original = ttfonts.TTFOpenFile

    @functools.wraps(original)
    def open_file(name: Any) -> Any:
        try:
            return original(name)
        except ttfonts.TTFError:
            if (found := fontfiles.find(name)) == fontfiles.CJK:
                raise ttfonts.TTFError(f"there is no font {name}. {_advice_for('中')}") from None
            return original(found or name)

    ttfonts.TTFOpenFile = open_file


def adapt_fpdf(module: Any) -> None:
    """Do the same for fpdf2."""
    original = module.FPDF.add_font

    @functools.wraps(original)
    def add_font(
        self: Any, family: Any = None, style: str = "", fname: Any = None, *args: Any, **options: Any
    ) -> None:
        options.pop("uni", None)  # fpdf 1 needed it
        original(self, family, style, fontfiles.find(fname) or fname, *args, **options)

    module.FPDF.add_font = add_font


def watch_reportlab(module: Any) -> None:
    """ReportLab draws a black square for each character that its font lacks."""
    original = module.PDFTextObject._formatText

    @functools.wraps(original)
    def format_text(self: Any, text: Any) -> Any:
        if isinstance(text, str) and not text.isascii():
            told = vars(self._canvas).setdefault("_fonts_with_gaps", set())
            font = sys.modules["reportlab.pdfbase.pdfmetrics"].getFont(self._fontname)
            if self._fontname not in told and (missing := "".join(_missing(font, text))):
                told.add(self._fontname)
                _tell(
                    f"the font {self._fontname} lacks {missing[:20]!r}, so the PDF shows squares. "
                    + _advice_for(missing[0])
                )
        return original(self, text)

    module.PDFTextObject._formatText = format_text


def _missing(font: Any, text: str) -> Iterable[str]:
    characters = [c for c in dict.fromkeys(text) if c.isprintable() and not c.isascii()]
    if font._dynamicFont:
        return (c for c in characters if ord(c) not in font.face.charToGlyph)
    if font._multiByte:
        return ()
    encodings = [each.encName for each in (font, *font.substitutionFonts)]
    return (c for c in characters if not any(c.encode(encoding, "ignore") for encoding in encodings))


def _advice_for(character: str) -> str:
    from glovebox.charts import piltext

    path = piltext.find_file(character)
    if path == fontfiles.CJK:
        return (
            "For Chinese use pdfmetrics.registerFont(UnicodeCIDFont('STSong-Light')); "
            "for Japanese 'HeiseiMin-W3', and for Korean 'HYSMyeongJo-Medium'"
        )
    if path is None:
        return "No font here has it: write it another way"
    return (
        f"Use pdfmetrics.registerFont(TTFont('Text', '{path}')), "
        "and name that font in setFont, in each style's fontName and in each table's FONTNAME"
    )
