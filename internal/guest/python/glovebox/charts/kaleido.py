"""Draws plotly's figures with the small Chromium in kaleido 0.2, since later ones need a whole Chrome.

It is kept running, as starting it takes ten times as long as a figure. It reads a line of JSON, and
answers with one.
"""

import base64
import importlib.util
import json
import os
import subprocess
import tempfile
from typing import Any

from glovebox import packages
from glovebox.charts import fontfiles
from glovebox.host import ServerError

_TEXT_FORMATS = ("svg", "json")
# The jail is its sandbox, and allows no other inside it.
_FLAGS = """
    --no-sandbox --no-zygote --single-process --disable-gpu --allow-file-access-from-files
    --disable-breakpad --disable-dev-shm-usage
"""


class RenderError(RuntimeError):
    """A figure could not be drawn."""


class _Browser:
    def __init__(self, maps: str) -> None:
        try:
            packages.installer.require("kaleido")
        except ServerError as refusal:
            raise RenderError(str(refusal)) from None
        flags = [f"--plotlyjs={_directory('plotly')}/package_data/plotly.min.js", *_FLAGS.split()]
        self._log = tempfile.TemporaryFile()  # noqa: SIM115 (it lasts as long as the process)
        self.process = subprocess.Popen(
            [
                f"{_directory('kaleido')}/executable/kaleido",
                "plotly",
                *flags,
                *[f"--topojson=file://{maps}/"] * bool(maps),
            ],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._log,
            process_group=0,
        )
        self._started = False

    def ask(self, request: str) -> Any:
        assert self.process.stdin
        if not self._started:
            self._answer()
            self._started = True
        self.process.stdin.write(request.encode() + b"\n")
        self.process.stdin.flush()
        return self._answer()

    def _answer(self) -> Any:
        assert self.process.stdout
        if not (line := self.process.stdout.readline()):
            self._log.seek(0)
            raise RenderError(
                f"plotly's renderer stopped: {self._log.read()[-500:].decode(errors='replace')}"
            )
        answer = json.loads(line)
        if answer.get("code"):
            raise RenderError(f"plotly could not draw the figure: {answer.get('message')}")
        return answer.get("result")

    def stop(self) -> None:
        if self.process.poll() is None:
            os.killpg(self.process.pid, 9)
        self.process.wait()


# By the process that started it, its maps, and whether it saw the fonts that are fetched.
_running: dict[tuple[int, str, bool], _Browser] = {}


def draw(figure: str, *, maps: str, **options: Any) -> bytes:
    """Return a picture of a figure in JSON. maps is the directory of their outlines, if it needs any."""
    has_fonts = fontfiles.prepare_for(
        json.dumps(json.loads(figure), ensure_ascii=False) if "\\u" in figure else figure
    )
    maps = maps or next((key[1] for key in _running), "")
    key = (os.getpid(), maps, has_fonts)
    if key not in _running or _running[key].process.poll() is not None:
        _stop()
        _running[key] = _Browser(maps)
    try:
        result: str = _running[key].ask(f'{{"data":{figure},{json.dumps(options)[1:]}')
    except BaseException:  # its next answer might be this figure's
        _stop()
        raise
    return result.encode() if options["format"] in _TEXT_FORMATS else base64.b64decode(result)


def _stop() -> None:
    while _running:
        (owner, _, _), browser = _running.popitem()
        if owner == os.getpid():
            browser.stop()


def _directory(package: str) -> str:
    spec = importlib.util.find_spec(package)
    assert spec and spec.origin
    return os.path.dirname(spec.origin)
