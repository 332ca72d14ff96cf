"""The checks of `doctor` that need no Windows: the configuration, the port and the receiver."""

import datetime
import functools
import json
import os
import socket
from pathlib import Path

import pytest

from certificates import Identity, Pki
from doctor_report import ANY_PORT, Report
from live_agent import counting_app, write_config
from otlp_receiver import LOGS, METRICS, STALL, TRACES, Receiver, Reply
from processes import run

SECRET = "hunter2hunter2"

# Its first label is too long for a DNS query, so none is sent.
NO_SUCH_HOST = "x" * 70 + ".invalid"


@pytest.fixture
def receiver():
    server = Receiver()
    yield server
    server.close()


@pytest.fixture
def examine(etwmeter, tmp_path):
    def examine(expect=1, pack="httpsys", **otlp):
        config = tmp_path / "c.yaml"
        config.write_text(json.dumps({"packs": [pack], "exporters": {"otlp": otlp}}))
        return Report(etwmeter, "--config", config, expect=expect)

    return examine


def test_says_what_it_skipped(etwmeter):
    report = Report(etwmeter, *ANY_PORT)
    assert (report.json["format"], report.json["status"]) == (1, "pass")
    assert [each["check"] for each in report.findings if each["detail"] == "it needs Windows"] == [
        "service", "folders", "rights", "sessions", "leftovers", "providers", "self-test"]
    text = etwmeter("doctor", *ANY_PORT).stdout
    assert "pass  port           127.0.0.1:0 is free\n" in text
    assert text.endswith("\n2 passed, 0 warned, 0 failed, 9 skipped\n")


def test_names_each_mistake_of_the_configuration(etwmeter, tmp_path):
    config = tmp_path / "c.yaml"
    config.write_text("limits: {serie: 1}\nexporters:\n  otlp:\n"
                      f"    headers: {{key: {SECRET}}}\n    timeout: soon\n")
    report = Report(etwmeter, "--config", config, expect=2)
    details = report.only("fail", "config_wrong")
    assert f"{config}:1:" in details and f"{config}:5:" in details
    assert report.details("otlp", "skip") == ["the configuration is wrong"]
    assert SECRET not in report.output
    missing = Report(etwmeter, "--config", tmp_path / "none.yaml", expect=2)
    assert "none.yaml" in missing.only("fail", "config_wrong")


def test_keeps_a_warning_of_a_pack(etwmeter, tmp_path):
    config = write_config(tmp_path, counting_app() | {
        "providers": {"p": "Contoso-Unknown"}})
    assert "all keywords" in Report(etwmeter, *config, *ANY_PORT).only("warn", "logged")


def test_port_in_use(etwmeter):
    with socket.create_server(("127.0.0.1", 0)) as holder:
        address = f"127.0.0.1:{holder.getsockname()[1]}"
        assert address in Report(etwmeter, "--listen", address, expect=1).only(
            "fail", "port_in_use")
        assert "-> Stop the program" in etwmeter("doctor", "--listen", address, expect=1).stdout


def test_port_that_the_account_may_not_have(etwmeter):
    if int(Path("/proc/sys/net/ipv4/ip_unprivileged_port_start").read_text()) <= 1:
        pytest.skip("every account may have every port here")
    drop = ["setpriv", "--bounding-set=-net_bind_service"] if os.geteuid() == 0 else []
    report = Report(functools.partial(run, *drop, etwmeter.path), "--listen", "127.0.0.1:1",
                    expect=1)
    assert "127.0.0.1:1" in report.only("fail", "port_forbidden")


@pytest.mark.parametrize("compression", ["gzip", "none"])
def test_sends_no_data_and_only_the_signals_in_use(examine, receiver, compression):
    report = examine(0, endpoint=receiver.listen().endpoint, headers={"key": SECRET},
                     compression=compression)
    assert [each.path for each in receiver.requests][:2] == [METRICS, TRACES]
    assert len(report.details("otlp", "pass")) == len(receiver.requests)
    for request in receiver.requests:
        assert (request.point_count, request.span_ids, request.headers["key"]) == (0, [], SECRET)


def test_receiver_need_not_take_a_signal_that_no_pack_makes(etwmeter, receiver, tmp_path):
    receiver.script = lambda request: Reply(404 if request.path in (TRACES, LOGS) else 200)
    Report(etwmeter, *write_config(tmp_path, counting_app()), "--otlp", receiver.listen().endpoint)
    assert [each.path for each in receiver.requests] == [METRICS]


@pytest.mark.parametrize("reply, cause, words", [
    (Reply(401, f"bad {SECRET} \x1b[2J".encode() + b"\xff", {"Content-Type": "text/plain"}),
     "otlp_credentials", "HTTP 401: bad ***"),
    (Reply(404), "otlp_path", "HTTP 404"),
    (Reply(302, headers={"Location": "/login"}), "otlp_path", "/login"),
    (Reply(415), "otlp_refused", "HTTP 415"),
    (Reply(503), "otlp_unavailable", "HTTP 503"),
    (Reply(200, b"<html>", {"Content-Type": "text/html"}), "otlp_protocol", "web page"),
    (b"\0\0\x06\x04\0\0\0\0\0\0\x05\0\0\x40\0", "otlp_protocol", ""),  # HTTP/2's first frame.
    (STALL, "otlp_timeout", "timed out"),
], ids=lambda value: value if isinstance(value, str) else "")
def test_tells_replies_apart(examine, receiver, reply, cause, words):
    receiver.script = lambda request: reply
    report = examine(endpoint=f"{receiver.listen().endpoint}/?token={SECRET}2",
                     headers={"key": SECRET}, timeout="300ms" if reply == STALL else "60s")
    assert words in report.only("fail", cause)
    assert SECRET not in report.output and "\x1b" not in report.output


def test_tells_the_ways_to_a_receiver_apart(examine, receiver):
    examine(endpoint=f"http://{NO_SUCH_HOST}").only("fail", "otlp_name")
    refused = examine(endpoint=receiver.endpoint)
    assert refused.only("fail", "otlp_connect").count("/v1/") == 1
    proxy = receiver.endpoint.replace("//", f"//user:{SECRET}@")
    proxied = examine(endpoint=f"http://{NO_SUCH_HOST}", proxy=proxy)
    assert proxied.only("fail", "otlp_proxy") and SECRET not in proxied.output


def test_tls_to_a_plain_receiver(examine, receiver, tmp_path):
    endpoint = receiver.listen().endpoint.replace("http:", "https:")
    report = examine(endpoint=endpoint, ca_file=str(Identity(tmp_path, "ca").cert), timeout="2s")
    assert report.causes("fail") in ({"otlp_tls"}, {"otlp_timeout"})


def test_tells_faults_of_tls_apart(examine, receiver, tmp_path):
    pki = Pki(tmp_path)
    endpoint = receiver.listen(pki.server, client_ca=pki.ca).endpoint
    stranger = {"ca_file": str(Identity(tmp_path, "other").cert)}
    assert "trusted" in examine(endpoint=endpoint, **stranger).only("fail", "otlp_certificate")
    examine(endpoint=endpoint, ca_file=str(pki.ca.cert)).only("fail", "otlp_tls")

    def expiry(identity):
        end = run("openssl", "x509", "-enddate", "-noout", "-in", identity.cert).stdout.strip()
        return datetime.datetime.strptime(end, "notAfter=%b %d %H:%M:%S %Y GMT").date()

    report = examine(0, endpoint=endpoint, **pki.client_files())
    assert report.only("warn", "certificate_expiring").split("\n") == [
        f"the OTLP receiver's expires on {expiry(pki.server)}",
        f"{pki.client.cert} expires on {expiry(pki.client)}",
        f"{pki.ca.cert} expires on {expiry(pki.ca)}"]


def test_authority_that_has_expired(etwmeter, tmp_path):
    pki = Pki(tmp_path)
    run("openssl", "x509", "-in", pki.ca.cert, "-key", pki.ca.key, "-days", "-1", "-out",
        tmp_path / "old.pem")
    tls = pki.server.files() | {"client_ca_file": str(tmp_path / "old.pem")}
    config = write_config(tmp_path, counting_app(), exporters={
        "prometheus": {"listen": "127.0.0.1:0", "tls_server_config": tls}})
    report = Report(etwmeter, *config, expect=1)
    assert "old.pem expired on" in report.only("fail", "certificate_expired")


def test_certificate_that_is_spoilt_meanwhile(examine, receiver, tmp_path):
    """One that is unreadable from the start is a mistake of the configuration."""
    pki = Pki(tmp_path)

    def spoil(request):
        pki.ca.cert.write_text("spoilt")
        return Reply(200)

    receiver.script = spoil
    otlp = {"endpoint": receiver.listen(pki.server).endpoint, "ca_file": str(pki.ca.cert),
            "signals": ["metrics"]}
    assert "ca.pem" in examine(**otlp).only("fail", "certificate_unreadable")
    assert "ca.pem" in examine(2, **otlp).only("fail", "config_wrong")


@pytest.mark.parametrize("days, status", [(13, "warn"), (15, "pass")])
def test_warns_two_weeks_before_the_servers_certificate_ends(etwmeter, tmp_path, days, status):
    own = Identity(tmp_path, "own")
    run("openssl", "req", "-x509", "-key", own.key, "-days", days, "-subj", "/CN=own", "-out",
        own.cert)
    config = write_config(tmp_path, counting_app(), exporters={
        "prometheus": {"listen": "127.0.0.1:0", "tls_server_config": own.files()}})
    assert len(Report(etwmeter, *config).details("certificates", status)) == 1
