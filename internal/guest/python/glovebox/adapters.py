"""All that Glovebox changes in libraries, for cells and for a shell's python3 alike."""

from glovebox import charts, hooks, packages, pitfalls

_SELDOM_USED = {
    "openpyxl.writer.excel": "documents.watch_openpyxl",
    "xlsxwriter.workbook": "documents.watch_xlsxwriter",
    "reportlab.pdfgen.textobject": "documents.watch_reportlab",
    "reportlab.pdfbase.ttfonts": "documents.adapt_reportlab_fonts",
    "fpdf.fpdf": "documents.adapt_fpdf",
    "duckdb": "relations.adapt",
    "tqdm.notebook": "display.adapt_progress_bars",
}


def install() -> None:
    """Have each library adapted when it is imported. Call it before any is."""
    hooks.install()
    packages.install()
    charts.install()
    pitfalls.install()
    for module, adapter in _SELDOM_USED.items():
        hooks.after_import(module, hooks.lazily(adapter))
