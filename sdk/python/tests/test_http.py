"""Replies that a proxy, or a broken connection, may give in place of Glovebox's own."""

import asyncio
import socket
import threading
from contextlib import contextmanager

import pytest

import glovebox

OK = b"HTTP/1.1 200 OK\r\n"
ABC = OK + b"Content-Length: 3\r\n\r\nabc"


@contextmanager
def answering(*connections):
    """Serve each list of replies on a connection of its own. Give the URL, and the requests."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        requests, closed = [], threading.Semaphore(0)

        def answer():
            for replies in connections:
                with listener.accept()[0] as connection:
                    for reply in replies:
                        requests.append(connection.recv(65536))
                        connection.sendall(reply)
                    connection.shutdown(socket.SHUT_WR)
                    closed.release()
                    while connection.recv(65536):
                        pass

        threading.Thread(target=answer, daemon=True).start()
        yield f"http://127.0.0.1:{listener.getsockname()[1]}", requests, closed


@pytest.fixture(params=["Client", "AsyncClient"])
def call(request):
    """Call a method of a session at a URL, through either client."""

    async def awaited(url, method, *arguments, **options):
        async with glovebox.AsyncClient(url) as client:
            return await getattr(client.attach("ses_1"), method)(*arguments, **options)

    def blocking(url, method, *arguments, **options):
        with glovebox.Client(url) as client:
            return getattr(client.attach("ses_1"), method)(*arguments, **options)

    return blocking if request.param == "Client" else lambda *a, **k: asyncio.run(awaited(*a, **k))


@pytest.mark.parametrize("reply", [b"", b"SSH-2.0\r\n", ABC[:-1], ABC])
def test_what_is_no_whole_reply_is_an_error_and_is_not_tried_again(call, reply):
    with answering([reply]) as (url, requests, _), pytest.raises(glovebox.TransportError):
        call(url, "run", "1")
    assert len(requests) == 1


def test_a_stream_must_end_with_its_result(call):
    with (
        answering([OK + b"\r\n:\n\n"]) as (url, *_),
        pytest.raises(glovebox.TransportError, match="before the result"),
    ):
        call(url, "run", "1", on_stdout=print)


def test_a_proxys_refusal(call):
    reply = b"HTTP/1.1 503 Busy\r\nRetry-After: 7\r\n\r\nno upstream"
    with answering([reply]) as (url, *_), pytest.raises(glovebox.APIError, match="no upstream") as refused:
        call(url, "run", "1")
    assert (refused.value.status, refused.value.retry_after) == (503, 7)


def test_a_proxy_in_the_environment_is_ignored(call, monkeypatch):
    with answering([ABC]) as (url, requests, _):
        monkeypatch.setenv("http_proxy", url)
        monkeypatch.setenv("no_proxy", "")
        assert call(url + "/prefix/", "read_file", "a") == b"abc"
    assert requests[0].startswith(b"GET /prefix/v1/sessions/ses_1/files/a ")


def test_connections_are_reused_and_replaced():
    with answering([ABC, ABC], [ABC]) as (url, _, closed), glovebox.Client(url, timeout=60) as client:
        session = client.attach("ses_1")
        assert session.read_file("a") + session.read_file("a") == b"abcabc"
        closed.acquire()
        assert session.read_file("a") == b"abc"


def test_a_signed_url_gets_no_key():
    with answering([ABC]) as (content, fetched, _):
        asset = b'{"id": "a", "url": "%b/content/a?s=1"}' % content.encode()
        with (
            answering([OK + b"\r\n" + asset]) as (url, asked, _),
            glovebox.Client(url, api_key="secret") as client,
        ):
            assert client.asset("a").read() == b"abc"
    assert (b"secret" in asked[0], b"secret" in fetched[0]) == (True, False)
