"""Writes matplotlib's font list into MPLCONFIGDIR, and proves that the runtime loads."""

import dataclasses
import importlib
import sys
from pathlib import Path

import matplotlib
from matplotlib import font_manager

# matplotlib records its own fonts by relative paths, so the list holds in a jail
# once the host's fonts are out of it.
own = matplotlib.get_data_path()
fonts = font_manager.fontManager
fonts.ttflist = [font for font in fonts.ttflist if font.fname.startswith(own)]
fonts.afmlist = [font for font in fonts.afmlist if font.fname.startswith(own)]

# The CJK font has one weight. Unless it stands in for bold, each bold title logs a warning.
cjk = [font for font in fonts.ttflist if "CJK" in font.name]
fonts.ttflist += [dataclasses.replace(font, weight=700) for font in cjk]

(listing,) = Path(matplotlib.get_cachedir()).glob("fontlist-*.json")
font_manager.json_dump(fonts, listing)

fonts.findfont(sys.argv[1], fallback_to_default=False)
for name in ("pandas", "pyarrow", "matplotlib.pyplot"):
    importlib.import_module(name)
