"""A run's surroundings: environment variables, the proxy and the work directory."""

import functools
import os
import sys
import time
from typing import Any

from glovebox import hooks, source, streams
from glovebox.host import Header

_PROXY_VARIABLES = ("http_proxy", "https_proxy", "HTTP_PROXY", "HTTPS_PROXY")
_proxy = ""
_before_call: dict[str, str | None] = {}  # the variables that last only for this call, as they were


def apply(request: Header) -> None:
    """Set the request's stdin and variables. In a session the variables last, like globals."""
    if (proxy := request.get("proxy") or "") != _proxy:
        _use_proxy(proxy)
    streams.open_stdin(request.get("stdin"))
    if variables := request.get("env"):
        _update(variables)
    if variables := request.get("call_env"):
        _before_call.update({name: os.environ.get(name) for name in variables})
        _update(variables)
    if directory := request.get("directory"):
        os.chdir(directory)
        sys.path.insert(0, directory)


def end_call() -> None:
    """Undo the variables that were only for this call."""
    if _before_call:
        _update(_before_call)
        _before_call.clear()


def _update(variables: dict[str, str | None]) -> None:
    for name, value in variables.items():
        if value is None:
            os.environ.pop(name, None)
        else:
            os.environ[name] = value
    if "TZ" in variables and hasattr(time, "tzset"):
        time.tzset()


def enter_work_directory() -> None:
    """Make modules in the work directory importable, as they are beside a script."""
    if source.WORK not in sys.path:
        sys.path.insert(0, source.WORK)


def _use_proxy(proxy: str) -> None:
    global _proxy
    _proxy = proxy
    if proxy:
        os.environ.update(dict.fromkeys(_PROXY_VARIABLES, proxy))
        hooks.after_import("socket", _keep_own_servers_reachable)
    else:
        for name in _PROXY_VARIABLES:
            os.environ.pop(name, None)


def _keep_own_servers_reachable(socket: Any) -> None:
    """Let localhost mean the sandbox itself once the code listens there.

    Until then it goes to the proxy, as the operator may have listed a service on the host.
    """
    original = socket.socket.listen

    @functools.wraps(original)
    def listen(self: Any, *args: int) -> None:
        original(self, *args)
        if self.family in (socket.AF_INET, socket.AF_INET6):
            for name in "no_proxy", "NO_PROXY":
                os.environ.setdefault(name, "localhost,127.0.0.1,::1")

    socket.socket.listen = listen
