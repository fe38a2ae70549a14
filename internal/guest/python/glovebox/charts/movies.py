"""Animations as MP4, by an ffmpeg that is installed when one is first saved."""

import functools
import importlib
import os
import sys
from typing import Any

from glovebox import packages
from glovebox.charts.collector import gallery
from glovebox.host import ServerError

_SYSTEMS = "/usr/bin/ffmpeg"


@functools.cache
def find_ffmpeg() -> str:
    """Return the program, or say why there is none and return nothing."""
    if os.path.exists(_SYSTEMS):
        return _SYSTEMS
    try:
        packages.installer.require("imageio-ffmpeg")
    except ServerError as refusal:
        sys.stderr.write(f"ffmpeg could not be installed: {refusal}\n")
        return ""
    directory = f"{importlib.import_module('imageio_ffmpeg').__path__[0]}/binaries"
    return next(f"{directory}/{name}" for name in os.listdir(directory) if name.startswith("ffmpeg"))


def adapt_animation(animation: Any) -> None:
    """Give matplotlib that ffmpeg, for the formats that need it."""
    save = animation.Animation.save

    @functools.wraps(save)
    def save_animation(self: Any, filename: Any, writer: Any = None, *args: Any, **options: Any) -> None:
        if writer in (None, "imagemagick") and str(filename).lower().endswith((".gif", ".webp", ".apng")):
            writer = "pillow"
        save(self, filename, writer, *args, **options)

    animation.Animation.save = save_animation
    animation.FFMpegBase.bin_path = classmethod(lambda _: "" if gallery.strict else find_ffmpeg())
