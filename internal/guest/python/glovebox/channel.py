"""Framed messages to and from the server, on descriptor 3."""

import _thread
import json
import os
import select
import struct

from glovebox.host import Body, Header, ServerError

FD = 3
CHUNK_BYTES = 4 << 20

_LENGTHS = struct.Struct("<II")
_READ_AHEAD = 16 << 10
_encode = json.JSONEncoder(separators=(",", ":")).encode
_decode = json.JSONDecoder().raw_decode


class Channel:
    """The sandbox's end of the channel. Any thread may use it, but no forked child."""

    def __init__(self) -> None:
        self._pid = 0
        self.lock = _thread.RLock()
        self._unread = b""
        os.register_at_fork(after_in_child=self.lock._at_fork_reinit)  # type: ignore[attr-defined]

    def open(self) -> None:
        """Make this process the one that owns the channel."""
        self._pid = os.getpid()
        os.set_inheritable(FD, False)

    def inherited(self) -> bool:
        """Report whether this process is a fork of the one that owns the channel."""
        return os.getpid() != self._pid

    def in_use(self) -> bool:
        """Report whether this thread is in the middle of a message or a call."""
        return bool(self.lock._is_owned())  # type: ignore[attr-defined]

    def send(self, header: Header, body: Body = b"") -> None:
        """Send one message. A forked child's messages are dropped."""
        if self.inherited():
            return
        text = _encode(header).encode()
        head = _LENGTHS.pack(len(text), len(body)) + text
        with self.lock:
            sent = os.writev(FD, (head, body))
            while sent < len(head):
                sent += os.write(FD, head[sent:])
            while sent < len(head) + len(body):
                sent += os.write(FD, memoryview(body)[sent - len(head) :])

    def output(self, name: str, data: Body) -> None:
        """Append data to a named stream."""
        view = memoryview(data).cast("B")
        for start in range(0, len(view), CHUNK_BYTES):
            self.send({"type": "output", "name": name}, view[start : start + CHUNK_BYTES])

    def call(self, header: Header, upload: Body = b"") -> tuple[Header, bytes]:
        """Send a request and wait for its reply."""
        if self.inherited():
            raise ServerError(f"{header['type']} works only in the main process, not in a worker")
        with self.lock:
            if header["type"] == "save_frame":  # which can be larger than a message
                self.output("frame", upload)
                upload = b""
            self.send(header, upload)
            reply, body = self.receive()
        if reply.get("error"):
            raise ServerError(reply["error"])
        return reply, body

    def wait(self, seconds: float) -> bool:
        """Report whether a message begins to arrive within that time."""
        return bool(self._unread or select.select([FD], [], [], seconds)[0])

    def receive(self) -> tuple[Header, bytes]:
        """Wait for a message. EOFError means that the server has hung up."""
        header_bytes, body_bytes = _LENGTHS.unpack(self._read(_LENGTHS.size))
        return _decode(self._read(header_bytes).decode())[0], self._read(body_bytes)

    def _read(self, size: int) -> bytes:
        parts, missing = [self._unread], size - len(self._unread)
        while missing > 0:
            part = os.read(FD, min(max(missing, _READ_AHEAD), 1 << 20))
            if not part:
                raise EOFError("the server closed the channel")
            parts.append(part)
            missing -= len(part)
        data = b"".join(parts)
        self._unread = data[size:]
        return data[:size]
