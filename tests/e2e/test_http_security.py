"""TLS and authentication on the agent's own server, and clients that misbehave behind them."""

import base64
import contextlib
import shutil
import socket
import ssl

import pytest

from backends import connect, http_get
from certificates import Identity, Pki, client_context
from exposition import Page
from serving import start_server, write_config

CONNECTION_LIMIT = 64
ROUTES = ["/metrics", "/-/healthy", "/-/ready", "/", "/nothing"]
SECRET = "s3cret-0f-the-test"
VERSIONS = [ssl.TLSVersion.TLSv1_2, ssl.TLSVersion.TLSv1_3]


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    return Pki(tmp_path_factory.mktemp("pki"))


@pytest.fixture
def serve(etwmeter, demo_trace, tmp_path):
    return lambda **section: start_server(etwmeter, demo_trace, tmp_path, section)


def only(version, context):
    context.minimum_version = context.maximum_version = version
    return context


def is_served(port, tls):
    try:
        return http_get(port, "/-/healthy", tls)[0] == 200
    except (ssl.SSLError, ConnectionError):
        return False


def wait_for_drops(agent, port, reason, count, **options):
    def page():
        return Page(http_get(port, "/metrics", **options)[1])

    agent.wait_until(
        lambda: page().sum("etwmeter_http_connections_dropped_total", reason=reason) in count,
        f"{count} drops as {reason}", timeout=20)


def bearer(token):
    return {"Authorization": f"Bearer {token}"}


@pytest.mark.parametrize("version", VERSIONS)
def test_only_a_fitting_certificate_is_let_in(serve, pki, tmp_path, version):
    names = ["client.test", "10.1.2.3", "spiffe://test/scraper"]
    agent, port = serve(tls_server_config={**pki.server_files(), "client_allowed_sans": names})

    def tls(name, san="DNS:client.test", issuer=pki.ca, **options):
        identity = name and Identity(tmp_path, name, issuer, san, **options)
        return only(version, client_context(pki.ca, identity))

    good = [only(version, client_context(pki.ca, pki.client)), tls("ip", "DNS:a,IP:10.1.2.3"),
            tls("uri", "URI:spiffe://test/scraper", usage="clientAuth")]
    bad = [tls("longer", "DNS:client.test.other"), tls("wildcard", "DNS:*.test"), tls(None),
           tls("client.test", "DNS:other"), tls("server", usage="serverAuth"),
           tls("foreign", issuer=Identity(tmp_path, "ca")), tls("self-signed", issuer=None)]
    assert [is_served(port, one) for one in good] == [True] * len(good)
    assert [is_served(port, one) for one in bad] == [False] * len(bad)
    assert http_get(port, "/metrics") == (400, "This port takes HTTPS only.\n")
    wait_for_drops(agent, port, "handshake", [len(bad) + 1], tls=good[0])
    assert "127.0.0.1: its certificate has no name of client_allowed_sans" in agent.stderr
    assert agent.stderr.count("refused the HTTP client") < len(bad)


@pytest.mark.parametrize("key, value, served", [
    ("min_version", "TLS13", [False, True]), ("max_version", "TLS12", [True, False]),
])
def test_versions(serve, pki, tmp_path, key, value, served):
    files = Identity(tmp_path, "rsa", pki.ca, rsa=True).files()
    _, port = serve(tls_server_config={**files, key: value})
    assert [is_served(port, only(one, client_context(pki.ca))) for one in VERSIONS] == served


@pytest.mark.parametrize("version", VERSIONS)
def test_intermediate_authorities(serve, pki, tmp_path, version):
    issuing = Identity(tmp_path, "issuing", pki.ca, san=None, rsa=True)
    server = Identity(tmp_path, "server", issuing).append(issuing)
    client = Identity(tmp_path, "client", issuing)
    _, port = serve(tls_server_config={**pki.server_files(), **server.files()})
    assert not is_served(port, only(version, client_context(pki.ca, client)))
    assert is_served(port, only(version, client_context(pki.ca, client.append(issuing))))


def check_renewal(program, trace, folder):
    live = Pki(folder)
    old_tls = client_context(live.ca, live.client)
    (folder / "new").mkdir()
    new = Pki(folder / "new")
    new_tls = client_context(new.ca, new.client)
    agent, port = start_server(program, trace, folder, {"tls_server_config": live.server_files()})
    shutil.copy(new.server.cert, live.server.cert)
    agent.wait_until(lambda: is_served(port, old_tls) and "does not belong" in agent.stderr,
                     "a warning of the half-done renewal")
    assert is_served(port, old_tls)
    with connect(port, old_tls) as kept:
        kept.connect()
        shutil.copy(new.ca.cert, live.ca.cert)
        shutil.copy(new.server.key, live.server.key)
        agent.wait_until(lambda: is_served(port, new_tls), "the new certificates")
        kept.request("GET", "/-/healthy")
        response = kept.getresponse()
        assert (response.status, response.headers["Connection"]) == (200, "close")
    assert not is_served(port, client_context(new.ca, live.client))
    agent.stop()


def test_renewal(etwmeter, demo_trace, tmp_path):
    check_renewal(etwmeter, demo_trace, tmp_path)


def test_renewal_under_wine(etwmeter_exe, demo_trace, tmp_path):
    check_renewal(etwmeter_exe, demo_trace, tmp_path)


def test_a_token_guards_every_route_and_can_be_changed(serve, tmp_path):
    (tmp_path / "token").write_text(SECRET + "\r\n", encoding="utf-16")
    agent, port = serve(bearer_token_file="token")
    for route in ROUTES:
        assert http_get(port, route) == (401, "")
        assert http_get(port, route, headers=bearer(SECRET + "x")) == (401, "")
        status, body = http_get(port, route, headers=bearer(SECRET))
        assert status != 401 and SECRET not in body
    wait_for_drops(agent, port, "unauthorized", [2 * len(ROUTES)], headers=bearer(SECRET))

    (tmp_path / "token").write_text("")
    agent.wait_until(lambda: http_get(port, "/")[0] == 401 and "stays in use" in agent.stderr,
                     "a warning of the empty file")
    assert http_get(port, "/", headers=bearer(""))[0] == 401
    assert http_get(port, "/", headers=bearer(SECRET))[0] == 200
    (tmp_path / "token").write_text("another")
    agent.wait_until(lambda: http_get(port, "/", headers=bearer("another"))[0] == 200, "the token")
    assert http_get(port, "/", headers=bearer(SECRET))[0] == 401
    agent.stop()
    assert SECRET not in agent.stderr + agent.stdout


def test_basic_auth(serve, tmp_path):
    (tmp_path / "password").write_text("pä ss:word\n", encoding="utf-8-sig")
    _, port = serve(basic_auth={"username": "prom", "password": "${file:password}"})
    for pair, status in [("prom:pä ss:word", 200), ("prom:pä ss", 401), ("root:pä ss:word", 401)]:
        headers = {"Authorization": "Basic " + base64.b64encode(pair.encode()).decode()}
        assert http_get(port, "/metrics", headers=headers)[0] == status
    with connect(port) as client:
        client.request("POST", "/")
        assert client.getresponse().headers["WWW-Authenticate"] == 'Basic realm="etwmeter"'


def test_wrong_settings_are_refused_at_start(etwmeter, demo_trace, pki, tmp_path):
    def tls(**keys):
        return {"tls_server_config": {**pki.server.files(), **keys}}

    (tmp_path / "lines").write_text(f"{SECRET}\n{SECRET}\n")
    for section, key, message in [
        (tls(key_file=str(pki.client.key)), "key_file", "the key does not belong"),
        (tls(cert_file=str(pki.server.key)), "cert_file", "it holds no certificate"),
        (tls(client_ca_file="absent.pem"), "client_ca_file", "absent.pem: no such file"),
        (tls(client_auth_type="RequireAndVerifyClientCert"), "client_auth_type", "needs a client"),
        (tls(client_auth_type="RequireAnyClientCert"), "client_auth_type", "RequireAndVerify"),
        (tls(client_ca_file=str(pki.ca.cert), client_auth_type="NoClientCert"),
         "client_auth_type", "contradicts"),
        (tls(client_allowed_sans="a"), "client_allowed_sans", "needs a client_ca_file"),
        (tls(min_version="TLS13", max_version="TLS12"), "max_version", "below min_version"),
        ({"tls_server_config": {}}, "tls_server_config", "cert_file"),
        ({"bearer_token": ""}, "bearer_token", "1 to 1024 bytes"),
        ({"bearer_token": None}, "bearer_token", "no value"),
        ({"bearer_token": SECRET * 60}, "bearer_token", "1 to 1024 bytes"),
        ({"bearer_token": f"Bearer {SECRET}"}, "bearer_token", "without spaces"),
        ({"bearer_token_file": "lines"}, "bearer_token_file", "one line"),
        ({"bearer_token": SECRET, "bearer_token_file": "lines"}, "bearer_token_file", "not both"),
        ({"basic_auth": f"prom:{SECRET}"}, "basic_auth", "takes a username"),
        ({"basic_auth": {"username": "a:b", "password": SECRET}}, "username", "no colon"),
        ({"basic_auth": {"username": "a", "password_file": "no"}}, "password_file", "no such file"),
    ]:
        path = write_config(tmp_path, section)
        [line] = [number for number, text in enumerate(path.read_text().splitlines(), 1)
                  if f'"{key}"' in text]
        for command in [["check"], ["replay", demo_trace]]:
            done = etwmeter(*command, "--config", path, expect=2, timeout=20)
            assert f"{path}:{line}:" in done.stderr and message in done.stderr, done.stderr
            assert SECRET not in done.stderr + done.stdout


def client_hello(tls):
    outgoing = ssl.MemoryBIO()
    with contextlib.suppress(ssl.SSLWantReadError):
        tls.wrap_bio(ssl.MemoryBIO(), outgoing, server_hostname="127.0.0.1").do_handshake()
    return outgoing.read()


def check_broken_clients(program, trace, folder, pki):
    agent, port = start_server(program, trace, folder, {"tls_server_config": pki.server_files()})
    tls = client_context(pki.ca, pki.client)
    hello = client_hello(tls)
    with contextlib.ExitStack() as stack:
        def dial(source):
            return stack.enter_context(socket.create_connection(
                ("127.0.0.1", port), timeout=60, source_address=(source, 0)))

        # This scraper is as quiet as the crowd, and older, but it has an address of its own.
        patient = stack.enter_context(connect(port, tls))
        patient.request("GET", "/-/healthy")
        patient.getresponse().read()
        for start in [b"", hello[:40], hello, b"\x16" + bytes(99), b"GET /"]:
            for _ in range(CONNECTION_LIMIT + 4):
                dial("127.0.0.2").sendall(start)
            assert http_get(port, "/metrics", tls)[0] == 200
            patient.request("GET", "/-/healthy")
            assert patient.getresponse().read() == b"Healthy.\n"

        # These share the scraper's address, ask for far more than sockets hold, and never read.
        for _ in range(4):
            deaf = stack.enter_context(tls.wrap_socket(dial("127.0.0.1"),
                                                       server_hostname="127.0.0.1"))
            deaf.sendall(b"GET /metrics HTTP/1.1\r\nHost: x\r\n\r\n" * 500)
        assert http_get(port, "/metrics", tls)[0] == 200
        wait_for_drops(agent, port, "displaced", range(CONNECTION_LIMIT, 999), tls=tls)
        agent.stop()


def test_broken_clients_keep_nobody_out(etwmeter, demo_trace, tmp_path, pki):
    check_broken_clients(etwmeter, demo_trace, tmp_path, pki)


def test_broken_clients_keep_nobody_out_under_wine(etwmeter_exe, demo_trace, tmp_path, pki):
    check_broken_clients(etwmeter_exe, demo_trace, tmp_path, pki)
