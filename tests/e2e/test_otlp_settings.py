"""How OTLP requests are addressed: the environment, proxies, and files that are renewed."""

import base64
import contextlib
import select
import socket
import socketserver
import threading
import time

import pytest

from certificates import Identity, postdate
from otlp_receiver import METRICS, TRACES, Receiver, Reply, fields
from otlp_rig import DEMO_REQUESTS, SECRET, SPAN_PER_REQUEST, assert_all_taken_once, open_rig
from processes import run

OTLP = "OTEL_EXPORTER_OTLP_"


@pytest.fixture
def other():
    with contextlib.closing(Receiver()) as bound:
        yield bound.listen()


def temporalities(receiver):
    """Those of the exponential histograms."""
    return set(fields(receiver.to(METRICS)[-1].body, 1, 2, 2, 10, 2))


def check_variables_alone(rig):
    receiver = rig.receiver.listen()
    done = rig.program("replay", rig.trace, *SPAN_PER_REQUEST, env={
        OTLP + "ENDPOINT": f"{receiver.endpoint}/base/ ",
        OTLP + "TRACES_ENDPOINT": f"{receiver.endpoint}/own",
        OTLP + "HEADERS": f"Authorization=Basic%20{SECRET}==, x-team = a%2Cb",
        OTLP + "TRACES_HEADERS": "x-team=spans",
        OTLP + "TRACES_COMPRESSION": "None",
    })
    assert f"OTLP is on, because {OTLP}ENDPOINT is set" in done.stderr
    assert {(request.path, request.headers["Authorization"], request.headers["X-Team"],
             request.headers["Content-Encoding"]) for request in receiver.requests
            if not request.path.endswith("logs")} == {
        ("/base/v1/metrics", f"Basic {SECRET}==", "a,b", "gzip"), ("/own", None, "spans", None)}
    assert sum(len(request.span_ids) for request in receiver.to("/own")) == DEMO_REQUESTS


def test_variables_alone_turn_it_on(rig):
    check_variables_alone(rig)


def test_variables_under_wine(etwmeter_exe, demo_trace, tmp_path):
    with open_rig(etwmeter_exe, demo_trace, tmp_path) as rig:
        check_variables_alone(rig)


def test_the_file_wins_over_variables(rig, other):
    receiver = rig.receiver.listen()
    env = {OTLP + "TRACES_ENDPOINT": other.endpoint, OTLP + "HEADERS": "a=variable,b=variable",
           OTLP + "METRICS_TEMPORALITY_PREFERENCE": "Delta", "OTEL_TRACES_EXPORTER": "none"}
    rig.replay(env=env, headers={"a": "file"}, temporality="cumulative",
               signals=["metrics", "spans"])
    assert_all_taken_once(rig.receiver)
    assert {(one.headers["a"], one.headers["b"]) for one in receiver.requests} == {("file", None)}
    assert temporalities(receiver) == {2}

    receiver.requests.clear()
    rig.replay(env=env)
    assert rig.paths() == {METRICS} and receiver.requests[0].headers["b"] == "variable"
    assert temporalities(receiver) == {1}
    assert not other.requests


def test_one_signal_s_endpoint_sends_that_signal_only(rig):
    rig.replay(endpoint=None, env={OTLP + "TRACES_ENDPOINT": rig.receiver.listen().endpoint})
    assert {request.target for request in rig.receiver.requests} == {"/"}


@pytest.mark.parametrize("name, value, said", [
    ("OTEL_SDK_DISABLED", "TRUE", "OTEL_SDK_DISABLED turns OTLP off"),
    (OTLP + "PROTOCOL", "grpc", "ENDPOINT is ignored: its protocol is set to grpc"),
])
def test_variables_that_keep_it_off(rig, name, value, said):
    env = {OTLP + "ENDPOINT": rig.receiver.listen().endpoint, name: value}
    assert said in rig.program("replay", rig.trace, env=env).stderr
    assert not rig.receiver.requests


@pytest.mark.parametrize("name, value", [
    (OTLP + "TIMEOUT", "10s"), (OTLP + "TIMEOUT", "-1"), (OTLP + "COMPRESSION", "zstd"),
    ("OTEL_METRIC_EXPORT_INTERVAL", "0"), (OTLP + "METRICS_TEMPORALITY_PREFERENCE", "both"),
])
def test_an_unreadable_variable_is_ignored_with_a_warning(rig, name, value):
    done = rig.program("check", "--otlp", rig.receiver.endpoint, env={name: value})
    assert done.stderr.count(f"{name} is ignored: expected") == 1


@pytest.mark.parametrize("name, value, cause", [
    (OTLP + "LOGS_ENDPOINT", f"127.0.0.1?key={SECRET}", "endpoint: it must start with http"),
    (OTLP + "HEADERS", f"a=b,{SECRET}", "header 2 is not name=value"),
    (OTLP + "HEADERS", f"a={SECRET}%0Ab", "headers: a has a line break"),
    (OTLP + "CERTIFICATE", "absent.pem", "ca_file absent.pem: no such file"),
    (OTLP + "METRICS_CLIENT_KEY", "absent.pem", "key_file needs a cert_file"),
    ("https_proxy", f"socks5://me:{SECRET}@127.0.0.1", "proxy: only an http:// proxy"),
])
def test_a_wrong_variable_is_refused_by_name(rig, name, value, cause):
    endpoint = f"https://127.0.0.1:{rig.receiver.server_port}"
    done = rig.program("replay", rig.trace, expect=2,
                       env={OTLP + "ENDPOINT": endpoint, name: value})
    assert f"{name}: {cause}" in done.stderr
    assert SECRET not in done.stdout + done.stderr


def test_requests_stay_under_max_request(rig):
    rig.receiver.listen()
    rig.replay(max_request="20KiB")
    assert 5 << 10 < max(len(request.body) for request in rig.receiver.requests) <= 20 << 10
    assert_all_taken_once(rig.receiver)


def test_a_proxy_gets_plain_requests_and_its_password_is_never_shown(rig, other):
    other.answer_first(rig.receiver.endpoint + TRACES,
                       Reply(503, f"no {SECRET}".encode(), {"Content-Type": "text/plain"}))
    done = rig.replay(proxy=other.endpoint.replace("//", f"//me:{SECRET}@"))
    assert "HTTP 503: no *** (" in done.stderr and SECRET not in done.stdout + done.stderr
    assert done.spans.delivered == DEMO_REQUESTS
    assert {request.headers["Proxy-Authorization"] for request in other.requests} == {
        "Basic " + base64.b64encode(f"me:{SECRET}".encode()).decode()}


def test_loopback_is_reached_past_the_environment_s_proxy(rig, other):
    rig.receiver.listen()
    rig.replay(env={"http_proxy": other.endpoint, "ALL_PROXY": other.endpoint})
    assert not other.requests


class Tunnel(socketserver.StreamRequestHandler):
    """Answers CONNECT, and always leads to the one port that its server was given."""

    def handle(self):
        self.server.heads.append(b"".join(iter(self.rfile.readline, b"\r\n")))
        with contextlib.suppress(OSError), socket.create_connection(self.server.target) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            ends = {far: self.connection, self.connection: far}
            while data := (ready := select.select(ends, [], [])[0][0]).recv(65536):
                ends[ready].sendall(data)


def test_https_is_verified_through_a_proxy(rig, tmp_path):
    ca = Identity(tmp_path, "ca")
    rig.receiver.listen(Identity(tmp_path, "server", ca))
    with socketserver.ThreadingTCPServer(("127.0.0.1", 0), Tunnel) as proxy:
        proxy.heads, proxy.target = [], ("127.0.0.1", rig.receiver.server_port)
        threading.Thread(target=proxy.serve_forever, args=(0.02,)).start()
        try:
            settings = {"proxy": f"127.0.0.1:{proxy.server_address[1]}", "headers": {"a": SECRET}}
            done = rig.replay(expect=3, retry_for="1ms", **settings)
            assert done.spans.dropped(reason="expired") == DEMO_REQUESTS
            rig.replay(ca_file=ca.cert, **settings)
        finally:
            proxy.shutdown()
    assert_all_taken_once(rig.receiver)
    assert proxy.heads and all(
        head.startswith(b"CONNECT ") and SECRET.encode() not in head for head in proxy.heads)


def start_streaming(rig, **settings):
    """Returns the agent, and a function that waits for a further request of which `test` holds."""
    agent = rig.program.start(
        *rig.args(interval="100ms", signals="metrics", **settings), "--speed", "0.1")

    def wait_for(test):
        seen = len(rig.receiver.requests)
        agent.wait_until(lambda: any(map(test, rig.receiver.requests[seen:])), "a request")

    return agent, wait_for


def test_a_file_of_headers_is_read_again(rig, tmp_path):
    path = tmp_path / "headers.txt"
    path.write_bytes("# rotated daily\r\nauthorization: Bearer one \r\n".encode("utf-16"))
    rig.receiver.listen()
    agent, wait_for = start_streaming(
        rig, headers_file=path, headers={"Authorization": "overridden", "X-Team": "a"})
    wait_for(lambda request: request.headers.get_all("Authorization") == ["Bearer one"])
    path.write_text(SECRET)
    agent.wait_for_stderr("line 1: expected 'Name: value'")
    wait_for(lambda request: request.headers["Authorization"] == "Bearer one")
    path.write_text("Authorization: Bearer two")
    wait_for(lambda request: request.headers["Authorization"] == "Bearer two")
    assert all(request.headers["X-Team"] == "a" for request in rig.receiver.requests)
    assert SECRET not in agent.stderr


def check_renewal(rig, folder):
    ca = Identity(folder, "ca")
    old, new = Identity(folder, "old", ca), Identity(folder, "new", ca)
    rig.receiver.listen(Identity(folder, "server", ca), client_ca=ca)
    trusted = Identity(folder, "stranger").cert
    agent, wait_for = start_streaming(rig, ca_file=trusted, cert_file=old.cert, key_file=old.key)
    agent.wait_for_stderr("not correctly signed")
    trusted.write_bytes(ca.cert.read_bytes())
    agent.wait_for_stderr("delivering again")
    for content, cause in [(new.cert.read_bytes() + ca.cert.read_bytes()[:200], "it is cut short"),
                           (new.cert.read_bytes(), "the key does not belong")]:
        old.cert.write_bytes(content)
        agent.wait_for_stderr(cause)
        wait_for(lambda request: request.peer == "old")
    old.key.write_bytes(new.key.read_bytes())
    wait_for(lambda request: request.peer == "new")


def test_renewed_certificates_are_taken_up(rig, tmp_path):
    check_renewal(rig, tmp_path)


def test_renewed_certificates_under_wine(etwmeter_exe, demo_trace, tmp_path):
    with open_rig(etwmeter_exe, demo_trace, tmp_path) as rig:
        check_renewal(rig, tmp_path)


def test_a_renewal_waits_until_it_is_valid(rig, tmp_path):
    ca = Identity(tmp_path, "ca")
    old, new = Identity(tmp_path, "old", ca), Identity(tmp_path, "new", ca)
    rig.receiver.listen(Identity(tmp_path, "server", ca), client_ca=ca)
    agent, wait_for = start_streaming(rig, ca_file=ca.cert, cert_file=old.cert, key_file=old.key)
    wait_for(lambda request: request.peer == "old")
    old.cert.write_text(postdate(new, ca, time.time() + 4))
    old.key.write_bytes(new.key.read_bytes())
    wait_for(lambda request: request.peer == "new")
    assert "it is not valid before 20" in agent.stderr and "will retry" not in agent.stderr


def test_a_key_given_in_place_of_its_file_is_not_shown(rig, tmp_path):
    client = Identity(tmp_path, "client")
    key = client.key.read_text()
    endpoint = f"https://127.0.0.1:{rig.receiver.server_port}"
    done = rig.replay(expect=2, endpoint=endpoint,
                      env={OTLP + "CLIENT_CERTIFICATE": client.cert, OTLP + "CLIENT_KEY": key})
    assert "key_file: give the name of a file, not its content" in done.stderr
    assert key.splitlines()[1][-20:] not in done.stderr


def test_an_expired_certificate_is_refused(rig, tmp_path):
    client = Identity(tmp_path, "client")
    expired = tmp_path / "expired.pem"
    run("openssl", "x509", "-in", client.cert, "-key", client.key, "-days", "-1", "-out", expired)
    done = rig.replay(expect=2, endpoint=f"https://127.0.0.1:{rig.receiver.server_port}",
                      cert_file=expired, key_file=client.key)
    assert f"cert_file {expired}: it expired on 20" in done.stderr
