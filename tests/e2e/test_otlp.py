"""`replay` against a scripted OTLP receiver: the retry table, headers and TLS."""

import email.utils

import pytest

from certificates import Identity, Pki, in_root_store
from live_agent import APP, Agent, counting_app
from otlp_receiver import METRICS, RESET, STALL, TRACES, Reply, fields, partial_success, status_body
from otlp_rig import DEMO_REQUESTS, SECRET, SPAN_PER_REQUEST, Books, assert_all_taken_once
from processes import run


@pytest.fixture
def receiver(rig):
    return rig.receiver


@pytest.fixture
def replay_args(rig):
    return rig.args


@pytest.fixture
def replay(rig):
    """Also holds the agent's figures for spans against what the receiver saw and answered."""
    def audited(expect=0, **settings):
        seen = len(rig.receiver.requests)
        done = rig.replay(expect, **settings)
        if expect != 2:
            fates = [fate(request) for request in rig.receiver.requests[seen:]
                     if request.path.endswith(TRACES)]
            assert done.spans.accepted == DEMO_REQUESTS and done.spans.queued == 0
            assert done.spans.delivered == sum(delivered for delivered, _ in fates)
            assert done.spans.rejected == sum(rejected for _, rejected in fates)
        return done

    return audited


def fate(request):
    """How many of a request's spans its reply delivers and rejects, by the table in the manual."""
    reply, count = request.reply, len(request.span_ids)
    if not isinstance(reply, Reply) or reply.status in (413, 429, 502, 503, 504):
        return 0, 0
    if reply.status >= 300 or len(reply.body) > 4 << 20:
        return 0, count
    rejected = 0 if "Content-Type" in reply.headers else sum(fields(reply.body, 1, 1))
    return count - rejected, rejected


@pytest.fixture(scope="module")
def pki(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pki")
    made = Pki(folder)
    made.other_ca = Identity(folder, "other-ca")
    made.misnamed = Identity(folder, "misnamed", made.ca, san="DNS:collector.invalid")
    return made


def assert_first_not_resent(receiver):
    first, *later = receiver.to(TRACES)
    assert not set(first.span_ids) & {one for request in later for one in request.span_ids}
    assert sum(len(request.span_ids) for request in receiver.to(TRACES)) == DEMO_REQUESTS
    assert receiver.taken(METRICS)


def test_delivers_gzipped_protobuf_on_a_kept_connection(etwmeter, demo_trace, receiver):
    done = etwmeter("replay", demo_trace, "--otlp", receiver.listen().endpoint, *SPAN_PER_REQUEST)
    assert "warning" not in done.stderr
    assert_all_taken_once(receiver)
    for request in receiver.requests:
        assert request.headers["Content-Type"] == "application/x-protobuf"
        assert request.headers["Content-Encoding"] == "gzip"
        assert request.headers["User-Agent"].startswith("etwmeter/")
        assert b"service.name" in fields(request.body, 1, 1, 1, 1)
    assert b"http.server.request.duration" in fields(receiver.to(METRICS)[-1].body, 1, 2, 2, 1)
    assert len({request.client for request in receiver.requests}) <= 2 < len(receiver.requests)


def test_sends_headers_and_query_but_logs_neither(replay, receiver):
    receiver.listen().script = lambda request: Reply(401, status_body(f"unknown tenant {SECRET}"))
    done = replay(expect=3, endpoint=f"{receiver.endpoint}/otel?key={SECRET}", retry_for="1ms",
                  headers={"Authorization": f"Bearer {SECRET}", "X-Tenant": "a, b"})
    assert {request.target for request in receiver.requests} == {
        f"/otel{path}?key={SECRET}" for path in (TRACES, METRICS)}
    for request in receiver.requests:
        assert request.headers["Authorization"] == f"Bearer {SECRET}"
        assert request.headers["X-Tenant"] == "a, b"
    assert "HTTP 401: unknown tenant *** (" in done.stderr
    assert SECRET not in done.stdout + done.stderr


@pytest.mark.parametrize("reply", [
    Reply(202), Reply(204), Reply(200, b"<html>fine</html>", {"Content-Type": "text/html"}),
    Reply(200, partial_success(0, "")),
], ids=["202", "204", "html", "empty-partial-success"])
def test_any_2xx_is_delivered(replay, receiver, reply):
    receiver.listen().script = lambda request: reply
    assert "warning" not in replay().stderr
    assert_all_taken_once(receiver)


@pytest.mark.parametrize("rejected, code", [(1, 3), (0, 0)])
def test_partial_success_is_logged_and_never_retried(replay, receiver, rejected, code):
    receiver.listen().answer_first(TRACES, Reply(200, partial_success(rejected, "too old")))
    assert f"partial success: too old ({rejected} of " in replay(expect=code).stderr
    assert_first_not_resent(receiver)


@pytest.mark.parametrize("failure", [
    Reply(429), Reply(502, b"<html>Bad Gateway</html>", {"Content-Type": "text/html"}),
    Reply(503, headers={"Retry-After": "soon"}), Reply(504), RESET, STALL, b"", b"\x00nonsense\r\n",
], ids=["429", "502", "503", "504", "reset", "stall", "closed", "nonsense"])
def test_a_passing_failure_is_retried(replay, receiver, failure):
    receiver.listen().answer_first(TRACES, failure)
    assert "will retry" in replay(timeout="2s" if failure == STALL else "30s").stderr
    first, second, *_ = receiver.to(TRACES)
    assert second.body == first.body
    assert second.time - first.time >= 0.45
    assert_all_taken_once(receiver)


@pytest.mark.parametrize("form", ["seconds", "date"])
def test_retry_after_is_honoured(replay, receiver, form):
    def script(request):
        if request.path == METRICS or receiver.to(TRACES):
            return Reply()
        date = email.utils.formatdate(request.time + 4, usegmt=True)
        return Reply(429, headers={"Retry-After": 3 if form == "seconds" else date})

    receiver.listen().script = script
    replay()
    first, second, *_ = receiver.to(TRACES)
    assert second.time - first.time >= 2.9  # The first backoff is 1.5 s at most.
    assert_all_taken_once(receiver)


def test_waits_for_a_receiver_that_starts_late(etwmeter, replay_args, receiver):
    agent = etwmeter.start(*replay_args())
    agent.wait_for_stderr("will retry")
    receiver.listen()
    agent.wait()
    Books(agent.stdout, "spans").assert_balanced()
    assert_all_taken_once(receiver)


def test_gives_up_on_a_receiver_that_stays_down(replay, receiver):
    done = replay(expect=3, retry_for="2s")
    assert done.spans.dropped(reason="expired") == DEMO_REQUESTS
    warnings = [line for line in done.stderr.splitlines() if "will retry" in line]
    assert len(warnings) == 2  # One for each signal, however many attempts.
    assert all(receiver.endpoint in line for line in warnings)


def test_a_busy_signal_does_not_cost_the_other(replay, receiver):
    receiver.listen().script = lambda request: Reply(503 if request.path == TRACES else 200)
    replay(expect=3, retry_for="100ms")
    assert receiver.taken(METRICS)


@pytest.mark.parametrize("status", [400, 401, 403, 404, 500])
def test_a_refusal_is_final(replay, receiver, status):
    receiver.listen().answer_first(TRACES, Reply(status, status_body("no\n\x1b[2Jway")))
    assert f"HTTP {status}: no??[2Jway" in replay(expect=3).stderr
    assert_first_not_resent(receiver)


def test_a_receiver_that_dislikes_empty_requests_still_gets_the_rest(replay, receiver):
    receiver.listen().answer_first(TRACES, Reply(500), Reply(400))
    replay(expect=3, compression="none")
    assert receiver.to(TRACES)[1].body == b""
    assert_first_not_resent(receiver)


def test_a_token_in_the_path_is_not_logged(replay, receiver):
    receiver.listen().script = lambda request: Reply(404, status_body(f"no {request.path}"))
    done = replay(expect=3, endpoint=f"{receiver.endpoint}/in/{SECRET * 2}", retry_for="1ms")
    assert f"{receiver.endpoint}/in/***{TRACES}: HTTP 404: no /in/***{TRACES}" in done.stderr
    assert SECRET not in done.stdout + done.stderr


def test_a_quoted_secret_is_hidden_before_the_reason_is_cut_short(replay, receiver):
    token = "t0ken" * 200
    reply = Reply(401, f"{'.' * 250} Bearer {token}".encode(), {"Content-Type": "text/plain"})
    receiver.listen().answer_first(TRACES, reply)
    assert ". *** *** (" in replay(expect=3, headers={"Authorization": f"Bearer {token}"}).stderr


def test_a_gateway_s_plain_reason_is_logged(replay, receiver):
    reply = Reply(403, b"token expired\r\n", {"Content-Type": "text/plain"})
    receiver.listen().answer_first(TRACES, reply)
    assert "HTTP 403: token expired (" in replay(expect=3).stderr


@pytest.mark.parametrize("status", [301, 307])
def test_a_redirect_is_reported_and_not_followed(replay, receiver, status):
    location = f"{receiver.endpoint}/moved"
    receiver.listen().answer_first(TRACES, Reply(status, headers={"Location": location}))
    assert location in replay(expect=3).stderr
    assert not receiver.to("/moved")
    assert_first_not_resent(receiver)


def test_an_oversized_reply_is_a_final_failure(replay, receiver):
    receiver.listen().answer_first(TRACES, Reply(200, bytes(5 << 20)))
    assert "above 4 MiB" in replay(expect=3).stderr
    assert_first_not_resent(receiver)


def test_413_is_answered_with_smaller_requests(replay, receiver):
    def script(request):
        fits = len(request.span_ids) <= 100 if request.path == TRACES else request.point_count <= 3
        return Reply(200 if fits else 413)

    receiver.listen().script = script
    replay()
    assert_all_taken_once(receiver)
    assert len({request.body for request in receiver.requests}) == len(receiver.requests)
    points = sum(request.point_count for request in receiver.taken(METRICS))
    assert points == receiver.to(METRICS)[0].point_count > 3


def test_deltas_add_up_and_stay_in_order_while_the_clock_is_set(host, receiver):
    def read(number):
        return [int.from_bytes(value, "little") for request in receiver.to(METRICS)
                for metric in fields(request.body, 1, 2, 2) if b"n" in fields(metric, 1)
                for value in fields(metric, 7, 1, number)]

    host.register(APP)
    agent = Agent(host, counting_app(), exporters={"otlp": {
        "endpoint": receiver.listen().endpoint, "interval": "100ms", "temporality": "delta"}})
    for count, step in enumerate([0, -300, 7200, -3600], 1):
        host.step_wall_clock(step)
        host.emit(APP, 1, keywords=1)
        agent.wait_for("n_total", count)
        agent.process.wait_until(lambda count=count: sum(read(6)) == count, "the delta")
    agent.stop()
    starts, ends = read(2), read(3)
    assert read(6) == [1, 1, 1, 1] and ends[0] < ends[1] < ends[3] < ends[2]
    assert all(start <= end for start, end in zip(starts, ends, strict=True))


def test_https(replay, receiver, pki):
    receiver.listen(pki.server)
    replay(ca_file=pki.ca.cert)
    assert_all_taken_once(receiver)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_ca_file_as_windows_editors_save_it(replay, receiver, pki, tmp_path, encoding):
    bundle = tmp_path / "bundle.pem"
    text = f"# ours\n{pki.other_ca.cert.read_text()}{pki.ca.cert.read_text()}"
    bundle.write_bytes(text.replace("\n", "\r\n").encode(encoding))
    receiver.listen(pki.server)
    replay(ca_file=bundle)
    assert_all_taken_once(receiver)


@pytest.mark.parametrize("server, authority, reason", [
    ("server", "other_ca", "not correctly signed"),
    ("server", None, "not correctly signed"),
    ("misnamed", "ca", "does not match"),
], ids=["other-authority", "system-roots", "wrong-name"])
def test_an_unverified_receiver_gets_nothing(replay, receiver, pki, server, authority, reason):
    receiver.listen(getattr(pki, server))
    trust = {"ca_file": getattr(pki, authority).cert} if authority else {}
    assert reason in replay(expect=3, retry_for="1ms", **trust).stderr
    assert not receiver.requests


def test_client_certificate(replay, receiver, pki):
    receiver.listen(pki.server, client_ca=pki.ca)
    replay(expect=3, retry_for="1ms", ca_file=pki.ca.cert)
    assert not receiver.requests
    replay(ca_file=pki.ca.cert, cert_file=pki.client.cert, key_file=pki.client.key)
    assert_all_taken_once(receiver)


def test_intermediate_authorities(replay, receiver, pki, tmp_path):
    issuing = Identity(tmp_path, "issuing", pki.ca, san=None, rsa=True)
    client = Identity(tmp_path, "client", issuing)
    receiver.listen(Identity(tmp_path, "server", issuing).append(issuing), client_ca=pki.ca)
    replay(expect=3, retry_for="1ms", ca_file=pki.ca.cert, **client.files())
    assert not receiver.requests
    replay(ca_file=pki.ca.cert, **client.append(issuing).files())
    assert_all_taken_once(receiver)


def test_a_wrong_key_is_refused_at_start(replay, receiver, pki, tmp_path):
    locked = tmp_path / "locked.key"
    run("openssl", "pkey", "-in", pki.client.key, "-aes128", "-passout", "pass:word",
        "-out", locked)
    receiver.listen(pki.server)
    for key, reason in [(pki.server.key, "the key does not belong to the certificate"),
                        (pki.client.cert, "it holds no private key"),
                        (locked, "the key is encrypted")]:
        done = replay(expect=2, ca_file=pki.ca.cert, cert_file=pki.client.cert, key_file=key)
        assert f"key_file {key}: {reason}" in done.stderr
    assert not receiver.requests


def test_the_root_store_is_trusted_under_wine(etwmeter_exe, replay_args, receiver, tmp_path):
    root = Identity(tmp_path, "root")
    issuing = Identity(tmp_path, "issuing", root, san=None)
    receiver.listen(Identity(tmp_path, "server", issuing).append(issuing))
    with in_root_store(root):
        etwmeter_exe(*replay_args(retry_for="1ms"))
    assert_all_taken_once(receiver)


def test_https_under_wine(etwmeter_exe, replay_args, receiver, pki):
    receiver.listen(pki.server, client_ca=pki.ca)
    identity = {"cert_file": pki.client.cert, "key_file": pki.client.key}
    done = etwmeter_exe(*replay_args(retry_for="1ms", **identity), expect=3)
    assert "not correctly signed" in done.stderr  # By any authority in the ROOT store.
    assert not receiver.requests
    etwmeter_exe(*replay_args(ca_file=pki.ca.cert, **identity))
    assert_all_taken_once(receiver)
