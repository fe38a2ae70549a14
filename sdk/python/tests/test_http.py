"""Replies that a proxy, or a broken connection, may give in place of Glovebox's own."""

import socket
import threading
from contextlib import contextmanager

import pytest

import glovebox

OK = b"HTTP/1.1 200 OK\r\n"
CHUNKED = OK + b"Transfer-Encoding: Chunked\r\n\r\n"


@contextmanager
def answering(reply):
    with socket.create_server(("127.0.0.1", 0)) as listener:

        def answer():
            with listener.accept()[0] as connection:
                connection.recv(65536)
                connection.sendall(reply)

        threading.Thread(target=answer, daemon=True).start()
        with glovebox.Client(f"http://127.0.0.1:{listener.getsockname()[1]}") as client:
            yield client.attach("ses_1")


@pytest.mark.parametrize(
    "reply",
    [
        OK + b"content-length:3\r\n\r\nabc",
        CHUNKED + b"1;note\r\na\r\n2\r\nbc\r\n0\r\nTrailer: x\r\n\r\n",
        b"HTTP/1.1 103 Early Hints\r\n\r\nHTTP/1.0 200 OK\r\n\r\nabc",
    ],
)
def test_each_framing_gives_the_body(reply):
    with answering(reply) as session:
        assert session.read_file("a") == b"abc"


@pytest.mark.parametrize(
    "reply", [b"", b"SSH-2.0\r\n", OK, OK + b"Content-Length: 3\r\n\r\nab", CHUNKED + b"1\r\na\r\n"]
)
def test_half_a_reply_is_an_error(reply):
    with answering(reply) as session, pytest.raises(glovebox.TransportError):
        session.read_file("a")


def test_a_stream_must_end_with_its_result():
    with (
        answering(OK + b"\r\n:\n\n") as session,
        pytest.raises(glovebox.TransportError, match="before the result"),
    ):
        session.run("1", on_stdout=print)


def test_a_proxys_refusal():
    reply = b"HTTP/1.1 503 Busy\r\nRetry-After: 7\r\n\r\nno upstream"
    with answering(reply) as session, pytest.raises(glovebox.APIError, match="no upstream") as refused:
        session.run("1")
    assert (refused.value.status, refused.value.retry_after) == (503, 7)
