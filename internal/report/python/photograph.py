"""Makes a PDF or a PNG of a report, with the Chromium that the server has mounted."""

import base64
import glob
import importlib.util
import itertools
import json
import os
import random
import subprocess
from pathlib import Path
from typing import Any

from glovebox.task import Refusal, Task

_WIDTHS = {"pdf": 700, "png": 1200}  # the first is paperWidth in web/frame/messages.ts
_MAX_PICTURE_HEIGHT = 16_000
_A4_INCHES = {"paperWidth": 8.27, "paperHeight": 11.69}

_FLAGS = [
    "--headless",
    "--remote-debugging-pipe",
    # The jail is the sandbox, and forbids the namespaces that Chromium's own would need.
    "--no-sandbox",
    "--no-zygote",
    # A jail limits its threads, and Chromium's usual nine processes would want more.
    "--single-process",
    "--disable-gpu",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-crash-reporter",
    "--disable-extensions",
    "--no-first-run",
    "--no-startup-window",
    "--hide-scrollbars",
    "--font-render-hinting=none",
    "--user-data-dir=/tmp/profile",
]


class Browser:
    """One tab, driven by the DevTools protocol over descriptors 3 and 4."""

    def __init__(self, program: str) -> None:
        self._log = Path("/tmp/chromium.log")
        # Chromium sizes its pools of threads by the cores that it may use.
        os.sched_setaffinity(0, random.sample(cores := sorted(os.sched_getaffinity(0)), min(len(cores), 2)))
        self._process = subprocess.Popen(
            ["/bin/sh", "-c", f'exec "$@" 3<&0 4>&1 </dev/null >{self._log} 2>&1', "sh", program, *_FLAGS],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "HOME": "/tmp", "FONTCONFIG_FILE": _configure_fonts()},
        )
        self._numbers = itertools.count(1)
        self._unread = bytearray()
        self._events: set[str] = set()
        self._session: dict[str, str] = {}
        target = self.call("Target.createTarget", url="about:blank")
        self._session = self.call("Target.attachToTarget", flatten=True, **target)

    def call(self, method: str, **params: object) -> Any:
        assert self._process.stdin
        number = next(self._numbers)
        request = {"id": number, "method": method, "params": params, **self._session}
        self._process.stdin.write(json.dumps(request).encode() + b"\0")
        self._process.stdin.flush()
        while (reply := self._receive()).get("id") != number:
            pass
        if "error" in reply:
            raise Refusal(f"Chromium could not carry out {method}: {reply['error']['message']}")
        return reply["result"]

    def wait_for(self, event: str) -> None:
        while event not in self._events:
            self._receive()

    def evaluate(self, script: str) -> Any:
        reply = self.call("Runtime.evaluate", expression=script, awaitPromise=True, returnByValue=True)
        if "exceptionDetails" in reply:
            raise Refusal(reply["result"].get("description", "").split("\n")[0].removeprefix("Error: "))
        return reply["result"].get("value")

    def resize(self, width: int, height: int) -> None:
        self.call(
            "Emulation.setDeviceMetricsOverride",
            width=width,
            height=height,
            deviceScaleFactor=1,
            mobile=False,
        )

    def _receive(self) -> dict[str, Any]:
        assert self._process.stdout
        while (end := self._unread.find(0)) < 0:
            block = os.read(self._process.stdout.fileno(), 1 << 20)
            if not block:
                raise Refusal(f"Chromium stopped: {self._log.read_text(errors='replace')[-500:]}")
            self._unread += block
        message: dict[str, Any] = json.loads(self._unread[:end])
        del self._unread[: end + 1]
        self._events.add(message.get("method", ""))
        if message.get("method") == "Inspector.targetCrashed":
            raise Refusal("the report crashed Chromium's tab")
        if message.get("method") == "Page.javascriptDialogOpening":
            self.call("Page.handleJavaScriptDialog", accept=True)
        return message


def _configure_fonts() -> str:
    """A jail has no fonts of its own. These are the host's, and matplotlib's, which cover Chinese."""
    matplotlib = importlib.util.find_spec("matplotlib")
    bundled = (
        [f"{os.path.dirname(matplotlib.origin)}/mpl-data/fonts/ttf"]
        if matplotlib and matplotlib.origin
        else []
    )
    folders = "".join(f"<dir>{folder}</dir>" for folder in [*glob.glob("/data/fonts-*"), *bundled])
    aliases = "".join(
        f"<alias><family>{generic}</family><prefer><family>{family}</family></prefer></alias>"
        for generic, family in [
            ("sans-serif", "DejaVu Sans"),
            ("serif", "DejaVu Serif"),
            ("monospace", "DejaVu Sans Mono"),
        ]
    )
    path = Path("/tmp/fonts.conf")
    path.write_text(f"<fontconfig>{folders}{aliases}<cachedir>/tmp/font-cache</cachedir></fontconfig>")
    return str(path)


def _picture(browser: Browser) -> Any:
    height = max(1, browser.evaluate("Math.ceil(document.body.getBoundingClientRect().height)"))
    if height > _MAX_PICTURE_HEIGHT:
        raise Refusal(
            f"the report is {height} pixels tall, past the limit of {_MAX_PICTURE_HEIGHT}: export a PDF"
        )
    browser.resize(_WIDTHS["png"], height)
    return browser.call("Page.captureScreenshot", format="png")


def run(params: dict[str, Any], task: Task) -> None:
    """Write the input "report.html" to the output "out". The jail's end takes Chromium with it."""
    form = params["format"]
    browser = Browser(params["chromium"])
    browser.call("Page.enable")
    browser.resize(_WIDTHS[form], 1000)
    # The shell must not start, since the script below takes its place.
    browser.call("Emulation.setScriptExecutionDisabled", value=True)
    browser.call("Page.navigate", url="file://" + task.input("report.html"))
    browser.wait_for("Page.loadEventFired")
    browser.call("Emulation.setScriptExecutionDisabled", value=False)
    browser.evaluate(params["script"])
    browser.evaluate(f"exporter.prepare({json.dumps(form)})")
    if form == "pdf":
        reply = browser.call("Page.printToPDF", printBackground=True, **_A4_INCHES)
    else:
        reply = _picture(browser)
    with task.output("out") as out:
        out.write(base64.b64decode(reply["data"]))
