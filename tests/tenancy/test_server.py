"""The server refuses a body without waiting for it. A test that waited for one would time out."""

import http.client
import socket
import threading
import time

import pytest
from django.core.wsgi import get_wsgi_application

from aisoc.tenancy import server
from aisoc.tenancy.models import Role
from aisoc.tenancy.tokens import create_token

MB = 1 << 20
# Blank lines make it large enough for the sender to be looked up first.
ALERTS = b"time,rule,host\n2026-03-10T12:00:00Z,Scan,web-01\n" + (b" " * 1023 + b"\n") * 1200


@pytest.fixture
def port(transactional_db, settings):
    settings.AISOC_MAX_POST_MB = 8
    waitress = server.create(get_wsgi_application(), "127.0.0.1", 0, 2)
    thread = threading.Thread(target=waitress.run, daemon=True)
    thread.start()
    yield int(waitress.effective_port)
    waitress.task_dispatcher.shutdown()
    waitress.trigger.pull_trigger(waitress._map.clear)
    thread.join()
    waitress.socket.close()


@pytest.fixture
def secret(port, operator):
    return create_token(operator, Role.SENSOR)[1]


def begin(port, path, *headers):
    """Sends a request's headers alone."""
    connection = socket.create_connection(("127.0.0.1", port), 30)
    connection.sendall("\r\n".join([f"POST {path} HTTP/1.1", "Host: localhost", *headers, "", ""]).encode())
    return connection


def answer(connection):
    with connection, connection.makefile("rb") as stream:
        head, _, body = stream.read().decode().partition("\r\n\r\n")
    assert "Connection: close" in head and "Content-Security-Policy" in head
    return int(head.split()[1]), body


def post(port, path, body, **headers):
    """As most libraries do: sends everything, and only then reads."""
    connection = http.client.HTTPConnection("127.0.0.1", port, timeout=30)
    connection.request("POST", path, body, headers)
    with connection.getresponse() as response:
        return response.status, response.read().decode()


def test_a_refusal_needs_only_the_headers(port, secret):
    good, wrong = f"Authorization: Bearer {secret}", "Authorization: Bearer wrong"
    for path, size, credential, status, why in [
        ("/api/v1/alerts", 9 * MB, good, 413, "over 8 MB (AISOC_MAX_POST_MB). Send it in parts."),
        ("/api/v1/alerts", 10**15, "A: b", 413, "over 8 MB"),
        ("/sign-in/", 100_000, "A: b", 413, "at most 64 KB"),
        ("/api/v1/alerts", 2 * MB, "A: b", 401, "Bearer TOKEN"),
        ("/api/v1/alerts", 2 * MB, wrong, 401, "unknown or was revoked"),
        ("/api/v1/webhook?" + "a=b&" * 2000, 2 * MB, "A: b", 401, "Bearer TOKEN"),
        ("/upload/", 2 * MB, "Cookie: aisoc_session=longforgotten", 401, "Sign in"),
    ]:
        for asking in ("A: b", "Expect: 100-continue"):
            given, text = answer(begin(port, path, f"Content-Length: {size}", credential, asking))
            assert (given, why in text) == (status, True), (path, size, text)


def test_a_client_that_sends_everything_first_still_hears_why(port, secret):
    assert post(port, "/api/v1/alerts", bytes(30 * MB), Authorization=f"Bearer {secret}")[0] == 413
    assert post(port, "/api/v1/alerts", bytes(7 * MB))[0] == 401


def test_chunks_are_cut_off_at_the_limit(port, secret):
    for credential, megabytes, status in ((f"Authorization: Bearer {secret}", 9, 413), ("A: b", 2, 401)):
        connection = begin(port, "/api/v1/alerts", "Transfer-Encoding: chunked", credential)
        connection.sendall((b"100000\r\n" + bytes(MB) + b"\r\n") * megabytes)  # and never the last
        assert answer(connection)[0] == status


def test_every_kind_of_credential_admits_a_large_body(port, secret, client_as):
    bearer = f"Bearer {secret}"
    assert post(port, "/api/v1/alerts", ALERTS, Authorization=bearer) == (
        202,
        '{"accepted":1,"duplicates":0,"rejected":[]}',
    )
    assert '"duplicates":1' in post(port, "/api/v1/alerts", iter([ALERTS]), Authorization=bearer)[1]
    assert '"duplicates":1' in post(port, f"/api/v1/webhook?token={secret}", ALERTS)[1]
    session = f"aisoc_session={client_as('admin').cookies['aisoc_session'].value}"
    assert post(port, "/upload/", ALERTS, Cookie=session)[0] == 403  # as far as the CSRF check

    for body in (ALERTS, ALERTS.strip()):
        headers = (f"Content-Length: {len(body)}", f"Authorization: {bearer}", "Connection: close")
        connection = begin(port, "/api/v1/alerts", *headers, "Expect: 100-continue")
        assert connection.recv(25, socket.MSG_WAITALL) == b"HTTP/1.1 100 Continue\r\n\r\n"
        connection.sendall(body)
        assert answer(connection)[0] == 202


@pytest.mark.parametrize("size", [100, len(ALERTS)], ids=["small", "checked"])
@pytest.mark.parametrize("behind", [False, True], ids=["alone", "behind another request"])
def test_a_client_is_told_once_to_go_on_whichever_thread_runs_first(port, secret, monkeypatch, size, behind):
    send = server.Channel.send

    def send_late(channel, data, do_close=True):
        if b"100 Continue" in data:
            channel.server.pull_trigger()
            time.sleep(0.2)  # the socket thread now finds these bytes unsent
        return send(channel, data, do_close)

    monkeypatch.setattr(server.Channel, "send", send_late)
    headers = f"Content-Length: {size}\r\nAuthorization: Bearer {secret}\r\nConnection: close\r\n"
    asking = f"POST /api/v1/alerts HTTP/1.1\r\nHost: localhost\r\n{headers}Expect: 100-continue\r\n\r\n"
    connection = socket.create_connection(("127.0.0.1", port), 30)
    connection.sendall((behind * "GET /healthz HTTP/1.1\r\nHost: localhost\r\n\r\n" + asking).encode())
    heard = b""
    while not heard.endswith(b"100 Continue\r\n\r\n"):
        heard += connection.recv(1) or pytest.fail(f"closed after {heard}")
    connection.sendall(ALERTS[:size])
    assert answer(connection)[0] == 202
