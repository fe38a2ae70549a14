"""All that Glovebox changes in libraries, for cells and for a shell's python3 alike."""

from glovebox import charts, hooks, packages, pitfalls

_DOCUMENTS = {
    "openpyxl.writer.excel": "watch_openpyxl",
    "xlsxwriter.workbook": "watch_xlsxwriter",
    "reportlab.pdfgen.textobject": "watch_reportlab",
    "reportlab.pdfbase.ttfonts": "adapt_reportlab_fonts",
    "fpdf.fpdf": "adapt_fpdf",
}


def install() -> None:
    """Have each library adapted when it is imported. Call it before any is."""
    hooks.install()
    packages.install()
    charts.install()
    pitfalls.install()
    for module, adapter in _DOCUMENTS.items():
        hooks.after_import(module, hooks.lazily(f"documents.{adapter}"))
