"""Messages between a command and its shell. The python3 client starts with this, so it imports little."""

import _socket
import marshal

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Sequence
    from typing import Any

MOST_DESCRIPTORS = 250  # the kernel takes 253
_LENGTH_BYTES = 4


def connect(address: str) -> _socket.socket:
    """Connect to a shell. Its address is abstract, so only this jail's network namespace has it."""
    connection = _socket.socket(_socket.AF_UNIX, _socket.SOCK_STREAM)
    try:
        connection.connect("\0" + address)
    except OSError:
        connection.close()
        raise
    return connection


def send(connection: _socket.socket, message: "Any", descriptors: "Sequence[int]" = ()) -> None:
    """Send a message of plain values."""
    data = marshal.dumps(message)
    numbers = b"".join(fd.to_bytes(4, "little") for fd in descriptors)
    rights = [(_socket.SOL_SOCKET, _socket.SCM_RIGHTS, numbers)] if numbers else []
    connection.sendmsg([len(data).to_bytes(_LENGTH_BYTES)], rights, _socket.MSG_NOSIGNAL)
    connection.sendall(data, _socket.MSG_NOSIGNAL)


def receive(connection: _socket.socket) -> "tuple[Any, list[int]]":
    """Return a message and its descriptors. EOFError means that the other side has gone."""
    room = _socket.CMSG_SPACE(4 * (MOST_DESCRIPTORS + 2))
    length, rights, _, _ = connection.recvmsg(_LENGTH_BYTES, room, _socket.MSG_CMSG_CLOEXEC)
    data = bytearray()
    while len(data) < int.from_bytes(length):
        if not (part := connection.recv(min(int.from_bytes(length) - len(data), 1 << 20))):
            break
        data += part
    return marshal.loads(data), memoryview(rights[0][2]).cast("i").tolist() if rights else []
