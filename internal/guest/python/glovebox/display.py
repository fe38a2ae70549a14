"""display(), and the rich form of a cell's result. Libraries offer theirs by Jupyter's methods."""

import base64
import json
import sys
from typing import Any

from glovebox import charts, values
from glovebox.charts import gallery

_METHODS = {
    "text/html": "_repr_html_",
    "text/markdown": "_repr_markdown_",
    "text/latex": "_repr_latex_",
    "image/svg+xml": "_repr_svg_",
    "image/png": "_repr_png_",
    "image/jpeg": "_repr_jpeg_",
    "application/pdf": "_repr_pdf_",
    "application/json": "_repr_json_",
    "application/javascript": "_repr_javascript_",
}
_PICTURES = ("image/png", "image/jpeg", "image/gif", "image/webp")

Forms = dict[str, Any]


def display(
    *shown: Any, raw: bool = False, display_id: object = None, **_options: object
) -> "DisplayHandle | None":
    """Show each value as a notebook would. All but pictures are printed too, for models to read."""
    for value in shown:
        if not raw and charts.show(value):
            continue
        if gallery.as_notebook:
            from glovebox.notebook import forms as notebook

            send(dict(value) if raw else notebook.of(value))
            continue
        forms = dict(value) if raw else {"text/plain": text(value), **rich_forms(value)}
        if "text/plain" in forms and not any(kind.startswith("image/") for kind in forms):
            sys.stdout.write(f"{forms['text/plain']}\n")
        send(forms)
    return DisplayHandle() if display_id else None


class DisplayHandle:
    """What has been sent can't be replaced, so each update is a display of its own."""

    display = update = staticmethod(display)


def adapt_progress_bars(notebook: Any) -> None:
    """Have tqdm.notebook write its bars as text, since widgets need a browser."""
    bars = sys.modules["tqdm.std"]
    vars(notebook).update(tqdm=bars.tqdm, tqdm_notebook=bars.tqdm, trange=bars.trange, tnrange=bars.trange)


def show_result(value: object) -> None:
    """Send a result's rich forms, if it has any. The code has succeeded, even if they can't be made."""
    try:
        if forms := rich_forms(value):
            send({"text/plain": text(value), **forms})
    except Exception as error:
        sys.stderr.write(f"The result could not be displayed: {type(error).__name__}: {error}\n")


def text(value: object) -> str:
    """Return what a model should read of the value."""
    return value if isinstance(value, str) else values.describe(value)


def send(forms: Forms) -> None:
    """Send a display. Its picture, if it has one, becomes one of the run's images."""
    pictures = [forms.pop(kind) for kind in _PICTURES if kind in forms]
    png = _as_png(pictures[0]) if pictures else b""
    if png and gallery.show_if_saved(png):
        return
    encoded = {
        kind: base64.b64encode(form).decode() if type(form) is bytes else form for kind, form in forms.items()
    }
    body = json.dumps(values.plain(encoded), ensure_ascii=False, allow_nan=False).encode(errors="replace")
    gallery.send_display(body, png)


def _as_png(picture: bytes | str) -> bytes:
    from glovebox.charts import conversion

    return conversion.to_png(base64.b64decode(picture) if isinstance(picture, str) else bytes(picture))


def rich_forms(value: Any) -> Forms:
    """Return the forms that the value offers, unless it has only text."""
    if not gallery.takes_displays:
        return {}
    forms: Forms = dict(_call(value, "_repr_mimebundle_", include=None, exclude=None) or {})
    for kind, method in _METHODS.items():
        if kind not in forms and (form := _call(value, method)) is not None:
            forms[kind] = form
    return forms if forms.keys() - {"text/plain"} else {}


def _call(value: Any, name: str, **options: object) -> Any:
    # A class has its instances' methods, and a mock has every name.
    method = getattr(value, name, None) if hasattr(type(value), name) else None
    try:
        form = method(**options) if callable(method) else None
    except NotImplementedError:
        return None
    return form[0] if isinstance(form, tuple) else form  # the rest is metadata
