"""plotly's figures: as their JSON, as a picture, and as a page that needs no network."""

import functools
import importlib
import itertools
import json
import os
import sys
from typing import Any

from glovebox import display, packages, source
from glovebox.charts.collector import gallery
from glovebox.host import ServerError

_FORMATS = ("png", "jpeg", "webp", "svg", "pdf", "json")
_OUTLINE_TRACES = ("choropleth", "scattergeo")
_TILE_TRACES = ("scattermap", "choroplethmap", "densitymap")  # each may go on with "box"

Figure = dict[str, Any]


def adapt_export(module: Any) -> None:
    """Make to_image and write_image work."""
    coerce, defaults = module.validate_coerce_fig_to_dict, module.defaults

    @functools.wraps(module.to_image)
    def to_image(
        fig: Any,
        format: str | None = None,
        width: int | None = None,
        height: int | None = None,
        scale: float | None = None,
        validate: bool = True,
        engine: object = None,
    ) -> bytes:
        figure = coerce(fig, validate)
        form = (format or defaults.default_format).lower().replace("jpg", "jpeg")
        if form not in _FORMATS:
            raise ValueError(f"plotly can't write the format {form!r}: use png, jpeg, webp, svg or pdf")
        width, height = module._resolve_width_height(figure, width, height)
        return _draw(figure, format=form, width=width, height=height, scale=scale or defaults.default_scale)

    def write_images(fig: Any, file: Any, **options: Any) -> None:
        for arguments in module.broadcast_args_to_dicts(fig=fig, file=file, **options):
            module.write_image(**arguments)

    write = module.write_image

    @functools.wraps(write)
    def write_image(*args: Any, engine: object = None, **options: Any) -> None:
        write(*args, **options)

    vars(module).update(to_image=to_image, write_image=write_image, write_images=write_images)
    module.kaleido_available = lambda: True


def adapt_pages(module: Any) -> None:
    """Put a map's outlines in its page. plotly would fetch them from its own site."""
    original = module.to_html

    @functools.wraps(original)
    def to_html(fig: Any, *args: Any, **options: Any) -> str:
        page: str = original(fig, *args, **options)
        if not any(f'"{kind}"' in page[page.rfind("Plotly.newPlot") :] for kind in _OUTLINE_TRACES):
            return page
        figure = module.validate_coerce_fig_to_dict(fig, False)
        script = "".join(_outline_script(name) for name in _outlines(figure))
        at = page.rfind("<script", 0, page.rfind("window.PLOTLYENV"))
        return f"{page[:at]}{script}{page[at:]}"

    module.to_html = to_html


def _outline_script(name: str) -> str:
    try:
        with open(f"{packages.installer.fetch('maps')}/{name}.json", encoding="utf-8") as file:
            outlines = file.read()
    except (ServerError, FileNotFoundError) as problem:
        sys.stderr.write(f"The page will fetch its map from the network: {problem}\n")
        return ""
    assets = "(window.PlotlyGeoAssets = window.PlotlyGeoAssets || {topojson: {}})"
    return f'<script>{assets}.topojson["{name}"] = {outlines};</script>'


def _outlines(figure: Figure) -> set[str]:
    """Return the names of the files of outlines that a figure's maps are drawn from."""
    layout = figure.get("layout", {})
    maps = (
        layout.get(trace.get("geo", "geo"), {})
        for trace in figure["data"]
        if trace.get("type") in _OUTLINE_TRACES
    )
    return {f"{geo.get('scope', 'world').replace(' ', '-')}_{geo.get('resolution', 110)}m" for geo in maps}


def _to_json(figure: Figure) -> str:
    return str(importlib.import_module("plotly.io").to_json(figure, validate=False, remove_uids=False))


def _draw(figure: Figure, **options: Any) -> bytes:
    from glovebox.charts import kaleido

    if gallery.strict or sys.platform == "emscripten":
        raise kaleido.RenderError("plotly draws in a process, and none can start here: draw with matplotlib")
    if any(str(trace.get("type")).startswith(_TILE_TRACES) for trace in figure["data"]):
        raise kaleido.RenderError(
            "a map of tiles needs the network: use px.scatter_geo or px.choropleth, whose outlines are here"
        )
    try:
        maps = packages.installer.fetch("maps") if _outlines(figure) else ""
    except ServerError as refusal:
        raise kaleido.RenderError(str(refusal)) from None
    return kaleido.draw(_to_json(figure), maps=maps, **options)


def show(fig: Any, *_args: Any, **options: Any) -> None:
    """Send a figure, unless this run has it as it now is."""
    from glovebox.charts.kaleido import RenderError

    io = importlib.import_module("plotly.io")
    figure = fig if isinstance(fig, dict) else fig.to_dict()
    text = _to_json(figure)
    if not gallery.is_new(fig, text.encode()):
        return
    if not gallery.strict:
        names = (f"{source.WORK}/plotly-{number}.html" for number in itertools.count(1))
        io.write_html(figure, next(name for name in names if not os.path.exists(name)), validate=False)
    if not gallery.takes_displays:
        return
    forms: display.Forms = {"application/vnd.plotly.v1+json": json.loads(text)}
    try:
        size = {name: options.get(name) for name in ("width", "height", "scale")}
        forms["image/png"] = io.to_image(figure, "png", validate=False, **size)
    except RenderError as error:
        sys.stderr.write(f"The plotly figure has no picture: {error}\n")
    display.send(forms)
