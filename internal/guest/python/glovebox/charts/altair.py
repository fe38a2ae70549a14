"""Altair's charts, as their JSON and as a picture. vl-convert draws them, once it is installed."""

import functools
import json
import re
import sys
from typing import Any

from glovebox import display, packages
from glovebox.charts import fontfiles
from glovebox.charts.collector import gallery
from glovebox.host import ServerError

_SCALE = 2  # its charts are small by default


def adapt_export(importers: Any) -> None:
    """Make chart.save("chart.png") work."""
    original = importers.import_vl_convert

    @functools.wraps(original)
    def import_vl_convert() -> Any:
        try:
            packages.installer.require("vl-convert-python")
        except ServerError as refusal:
            raise ImportError(str(refusal)) from None
        return original()

    importers.import_vl_convert = import_vl_convert


def adapt_drawing(mimebundle: Any) -> None:
    """Have the fonts ready that a chart's text needs."""
    original = mimebundle._spec_to_mimebundle_with_engine
    register = functools.cache(
        lambda _has_noto: mimebundle.import_vl_convert().register_font_directory(fontfiles.DIRECTORY)
    )

    @functools.wraps(original)
    def draw(spec: Any, *args: Any, **options: Any) -> Any:
        register(fontfiles.prepare_for(json.dumps(spec, ensure_ascii=False, default=str)))
        return original(spec, *args, **options)

    mimebundle._spec_to_mimebundle_with_engine = draw


def adapt(altair: Any) -> None:
    """Make chart.show() and chart.display() send the chart."""
    altair.TopLevelMixin.show = altair.TopLevelMixin.display = show


def show(chart: Any, *_args: Any, **_options: Any) -> None:
    """Send a chart, unless this run has it as it now is."""
    if not gallery.takes_displays:
        return
    with sys.modules["altair"].data_transformers.enable("default", max_rows=None):
        spec = chart.to_dict()
    if not gallery.is_new(chart, json.dumps(spec, default=str).encode()):
        return
    version = re.search(r"/v(\d+)", spec["$schema"])
    forms = {f"application/vnd.vegalite.v{version[1] if version else 5}+json": spec}
    try:
        bundle = sys.modules["altair.utils.mimebundle"].spec_to_mimebundle(
            spec, "png", "vega-lite", scale_factor=_SCALE
        )
        forms["image/png"] = bundle[0]["image/png"]
    except (ImportError, ValueError) as error:
        sys.stderr.write(f"The Altair chart has no picture: {error!s:.1000}\n")
    display.send(forms)
