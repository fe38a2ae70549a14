"""What a task, a module with a function run, is given and how it is run."""

import importlib
import io
import json
import sys
from collections.abc import Callable
from typing import TYPE_CHECKING, BinaryIO

from glovebox.channel import Channel
from glovebox.host import Header

if TYPE_CHECKING:
    from _typeshed import ReadableBuffer

_TEXT_LIMIT = 16_000


class Refusal(Exception):
    """The input is at fault. The text is shown to whoever sent it."""


class _Output(io.RawIOBase):
    def __init__(self, write: Callable[[memoryview], None]) -> None:
        self._write = write
        self._position = 0

    def writable(self) -> bool:
        return True

    def write(self, data: "ReadableBuffer") -> int:
        view = memoryview(data)
        self._write(view)
        self._position += view.nbytes
        return view.nbytes

    def tell(self) -> int:
        return self._position


class Task:
    """A task's inputs and outputs."""

    def __init__(self, channel: Channel) -> None:
        self._channel = channel
        self._outputs: list[BinaryIO] = []

    def input(self, name: str) -> str:
        """Return the path of a read-only input."""
        return f"/data/{name}"

    def output(self, name: str) -> BinaryIO:
        """Open a stream to the server. It can tell() but not seek()."""
        self._channel.send({"type": "output", "name": name})  # an empty output exists too
        raw = _Output(lambda data: self._channel.output(name, data))
        self._outputs.append(io.BufferedWriter(raw, 1 << 20))
        return self._outputs[-1]

    def close(self) -> None:
        """Flush the outputs that are still open."""
        for output in self._outputs:
            output.close()


def _where(error: Exception) -> str:
    """Return the deepest lines of a traceback, without any of the data that they worked on."""
    import traceback

    frames = traceback.extract_tb(error.__traceback__)[-8:]
    return " < ".join(f"{frame.filename.rpartition('/')[2]}:{frame.lineno}" for frame in reversed(frames))


def perform(channel: Channel, request: Header, params: bytes) -> tuple[Header, bytes]:
    """Run a task and return its done message."""
    task = Task(channel)
    name = request["name"]
    if request["directory"]:
        sys.path.insert(0, request["directory"])
    else:
        name = f"glovebox.tasks.{name}"
    try:
        module = importlib.import_module(name)
        result = module.run(json.loads(params or b"null") or {}, task)
        task.close()
        return {"type": "done"}, json.dumps(result, allow_nan=False).encode()
    except Exception as error:
        import traceback

        failure = {
            "name": "Refusal" if isinstance(error, Refusal) else type(error).__name__,
            "message": str(error)[:_TEXT_LIMIT],
            "hint": _where(error),
            "traceback": traceback.format_exc()[-_TEXT_LIMIT:],
        }
        out_of_memory = isinstance(error, MemoryError)
        return {"type": "done", "error": failure, "exit_code": 1, "out_of_memory": out_of_memory}, b""
