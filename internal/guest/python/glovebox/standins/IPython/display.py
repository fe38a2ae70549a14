"""IPython's display objects. The repr of each is what a model should read of it."""

import base64
import html
import io
import json
import mimetypes
import os
import re
import wave
from collections.abc import Callable
from typing import Any

from glovebox.display import DisplayHandle as DisplayHandle
from glovebox.display import display


class DisplayObject:
    """Content of one MIME type, from a value, a file or a URL."""

    _kind = "text/plain"
    _binary = False

    def __init__(
        self, data: Any = None, url: str | None = None, filename: Any = None, **options: Any
    ) -> None:
        if isinstance(data, str) and re.fullmatch(r"https?://\S+", data) and self._binary:
            data, url = None, data
        elif isinstance(data, os.PathLike) or (
            isinstance(data, str) and (self._binary or os.path.isfile(data))
        ):
            data, filename = None, data
        if filename is not None:
            with open(filename, "rb") as file:
                data = file.read()
        self.data: Any = data.decode() if isinstance(data, bytes) and not self._binary else data
        self.url, self.filename, self.options = url, filename, options

    def __repr__(self) -> str:
        return (
            f"<{type(self).__name__} {self.filename or self.url or 'data'}>"
            if self._binary
            else str(self.data)
        )

    def _repr_mimebundle_(self, **_options: object) -> dict[str, Any]:
        return {self._kind: self.data}


class Pretty(DisplayObject):
    """Plain text."""


class Code(DisplayObject):
    """Source code."""

    def _repr_mimebundle_(self, **_options: object) -> dict[str, Any]:
        return {"text/html": f"<pre><code>{html.escape(self.data)}</code></pre>"}


class Markdown(DisplayObject):
    """Markdown."""

    _kind = "text/markdown"


class Latex(DisplayObject):
    """LaTeX."""

    _kind = "text/latex"


class Math(DisplayObject):
    """A formula in LaTeX."""

    def _repr_mimebundle_(self, **_options: object) -> dict[str, Any]:
        return {"text/latex": f"$\\displaystyle {self.data.strip('$')}$"}


class Javascript(DisplayObject):
    """A script, which nothing here runs."""

    _kind = "application/javascript"


class SVG(DisplayObject):
    """A drawing."""

    _kind = "image/svg+xml"

    def __repr__(self) -> str:
        return "<SVG>"


class HTML(DisplayObject):
    """A fragment of a page."""

    _kind = "text/html"

    def __init__(self, data: Any = None, *args: Any, **options: Any) -> None:
        super().__init__(data.__html__() if hasattr(data, "__html__") else data, *args, **options)

    def __repr__(self) -> str:
        text = re.sub(r"(?is)<(script|style)\b.*?(</\1>|\Z)|\s+", " ", str(self.data))
        text = re.sub(r"(?i)</(p|div|tr|li|h\d)>|<br[^<>]*>", "\n", re.sub(r"(?i)</t[dh]>", " | ", text))
        lines = html.unescape(re.sub(r"</?[A-Za-z!][^<>]*>", "", text)).split("\n")
        return "\n".join(" ".join(line.split()) for line in lines if line.strip()) or "<HTML>"


class JSON(DisplayObject):
    """A value that has a JSON form."""

    def __repr__(self) -> str:
        return (
            self.data
            if isinstance(self.data, str)
            else json.dumps(self.data, ensure_ascii=False, default=str)
        )

    def _repr_mimebundle_(self, **_options: object) -> dict[str, Any]:
        return {"application/json": json.loads(self.data) if isinstance(self.data, str) else self.data}


class Image(DisplayObject):
    """A picture in any usual format."""

    _binary = True

    def _repr_mimebundle_(self, **_options: object) -> dict[str, Any]:
        if self.data is None:
            return {"text/html": f'<img src="{html.escape(self.url or "")}">'}
        return {"image/png": self.data}  # which is converted if it is not one


class Video(DisplayObject):
    """A film, carried in the page that plays it."""

    _binary = True
    _tag, _usual_type = "video", "video/mp4"

    def _repr_mimebundle_(self, **_options: object) -> dict[str, Any]:
        kind = mimetypes.guess_type(self.filename or "")[0] or self._usual_type
        address = self.url or f"data:{kind};base64,{base64.b64encode(self._content()).decode()}"
        return {"text/html": f'<{self._tag} controls src="{html.escape(address)}"></{self._tag}>'}

    def _content(self) -> bytes:
        return bytes(self.data)


class Audio(Video):
    """A sound, from a file or from samples and their rate."""

    _tag, _usual_type = "audio", "audio/wav"

    def _content(self) -> bytes:
        if isinstance(self.data, bytes):
            return self.data
        import numpy as np

        channels = np.atleast_2d(np.asarray(self.data, float))
        out = io.BytesIO()
        with wave.open(out, "wb") as file:
            file.setparams((len(channels), 2, int(self.options["rate"]), 0, "NONE", ""))
            file.writeframes((channels.T / (abs(channels).max() or 1) * 32767).astype("<i2").tobytes())
        return out.getvalue()


class IFrame(HTML):
    """Another page."""

    def __init__(self, src: str, width: object = "", height: object = "", **_options: object) -> None:
        source, wide, high = (html.escape(str(value)) for value in (src, width, height))
        super().__init__(f'<iframe src="{source}" width="{wide}" height="{high}">{source}</iframe>')


class FileLink(HTML):
    """The name of a file, which comes back among the run's files."""

    def __init__(self, path: object, *_args: object, **_options: object) -> None:
        super().__init__(f"<code>{html.escape(str(path))}</code>")


def clear_output(wait: bool = False) -> None:
    """Do nothing: what has been sent can't be taken back."""


def set_matplotlib_formats(*_formats: str, **_options: object) -> None:
    """Do nothing: a chart is always a PNG."""


def _display_as(kind: str) -> Callable[..., None]:
    def display_as(*shown: Any, raw: bool = False, **_options: object) -> None:
        display(*({kind: value} if raw else value for value in shown), raw=raw)

    return display_as


display_html, display_markdown = _display_as("text/html"), _display_as("text/markdown")
display_latex, display_json = _display_as("text/latex"), _display_as("application/json")
display_png, display_jpeg = _display_as("image/png"), _display_as("image/jpeg")
display_svg, display_pretty = _display_as("image/svg+xml"), _display_as("text/plain")


def update_display(shown: object, **_options: object) -> None:
    """Show it as a display of its own."""
    display(shown)
