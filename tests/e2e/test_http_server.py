"""The routes of `replay --listen`, as ordinary HTTP clients see them."""

import contextlib
import gzip
import http.client
import signal
import socket

import pytest

from backends import http_get, promtool_check_metrics

CONNECTION_LIMIT = 64


def serve(program, trace):
    """Returns the agent and its port, once the whole trace is on the page."""
    agent = program.start("replay", trace, "--listen", "127.0.0.1:0")
    port = int(agent.wait_for_stderr(r"serving http://127\.0\.0\.1:(\d+)/metrics")[1])
    final = pack_lines(program("replay", trace).stdout)
    agent.wait_until(lambda: pack_lines(http_get(port, "/metrics")[1]) == final, "the final page")
    return agent, port


def pack_lines(page):
    """The samples that depend on the trace alone."""
    return [line for line in page.splitlines()
            if not line.startswith(("#", "etwmeter_", "target_info"))]


@pytest.fixture(scope="module")
def port(etwmeter, demo_trace):
    return serve(etwmeter, demo_trace)[1]


@pytest.fixture
def client(port):
    with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port, timeout=60)) as opened:
        yield opened


def ask(client, method, target, **options):
    client.request(method, target, **options)
    response = client.getresponse()
    return response, response.read()


def exchange(port, request):
    with socket.create_connection(("127.0.0.1", port), timeout=60) as raw:
        raw.sendall(request)
        with raw.makefile("rb") as stream:
            return stream.read()


def test_the_page_passes_promtool(client):
    response, page = ask(client, "GET", "/metrics")
    assert response.headers["Content-Type"] == "text/plain; version=0.0.4; charset=utf-8"
    assert b"\nhttp_server_request_duration_seconds_count{" in page
    promtool_check_metrics(page.decode())


def test_routes_share_one_connection(client):
    client.connect()
    first = client.sock
    for method, target, status in [
        ("GET", "/-/healthy", 200), ("GET", "/-/ready?x=1", 200), ("HEAD", "/metrics", 200),
        ("GET", "/nothing", 404), ("DELETE", "/metrics", 405), ("GET", "/", 200),
    ]:
        assert ask(client, method, target)[0].status == status, target
        assert client.sock is first


def test_gzip(client):
    response, packed = ask(client, "GET", "/metrics", headers={"Accept-Encoding": "gzip"})
    assert response.headers["Content-Encoding"] == "gzip"
    plain = ask(client, "GET", "/metrics")[1]
    assert pack_lines(gzip.decompress(packed).decode()) == pack_lines(plain.decode())
    assert len(packed) < len(plain) / 2


def test_a_large_post_still_gets_its_answer(client):
    response, _ = ask(client, "POST", "/metrics", body=bytes(8 << 20))
    assert (response.status, response.headers["Allow"]) == (405, "GET, HEAD")


def test_pipelining(port):
    request = b"GET /-/healthy HTTP/1.1\r\nHost: x\r\n"
    replies = exchange(port, (request + b"\r\n") * 300 + request + b"Connection: close\r\n\r\n")
    assert replies.count(b"HTTP/1.1 200 OK") == replies.count(b"Healthy") == 301


def test_header_size_is_bounded(client):
    assert ask(client, "GET", "/", headers={"X-Pad": "x" * 15000})[0].status == 200
    assert ask(client, "GET", "/", headers={"X-Pad": "x" * 17000})[0].status == 431


def check_idle_clients_keep_nobody_out(port):
    with contextlib.ExitStack() as stack:
        idle = [stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))
                for _ in range(2 * CONNECTION_LIMIT)]
        assert http_get(port, "/metrics")[0] == 200
        with contextlib.suppress(ConnectionResetError):
            assert idle[0].recv(1) == b""


def test_idle_clients_keep_nobody_out(port):
    check_idle_clients_keep_nobody_out(port)


def test_a_port_in_use_is_named(etwmeter, demo_trace, port):
    done = etwmeter("replay", demo_trace, "--listen", f"127.0.0.1:{port}", expect=1)
    assert f"cannot listen on 127.0.0.1:{port}: address already in use" in done.stderr


def test_a_wrong_address_is_a_usage_error(etwmeter, demo_trace):
    assert "HOST:PORT" in etwmeter("replay", demo_trace, "--listen", "9464", expect=2).stderr


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM])
def test_stops_with_a_client_connected(etwmeter, demo_trace, stop):
    agent, port = serve(etwmeter, demo_trace)
    with socket.create_connection(("127.0.0.1", port), timeout=60) as raw:
        raw.sendall(b"GET /met")
        agent.process.send_signal(stop)
        agent.wait()


def test_serves_under_wine(etwmeter_exe, demo_trace):
    agent, port = serve(etwmeter_exe, demo_trace)
    check_idle_clients_keep_nobody_out(port)
    agent.stop()
