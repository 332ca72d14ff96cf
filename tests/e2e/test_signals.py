"""What OTLP requests hold: metrics, spans and logs, their resource, and their accounts."""

import contextlib
import json
import socket
import uuid
from collections import Counter

import pytest

from backends import collector, http_get
from certificates import Pki
from exposition import Page, replay
from live_agent import Agent
from otlp_json import attributes, duration_ns
from otlp_official import Received, decode, fields_in, values
from otlp_receiver import METRICS, Receiver, Reply
from web_pack import NESTED_PACK, PACK, PATHS, REQUESTS, TOTAL_SECONDS, TRACE, web_config

DELTA, CUMULATIVE = 1, 2
PACED = "--speed", "100"


@pytest.fixture
def receiver():
    with contextlib.closing(Receiver()) as server:
        yield server


@pytest.fixture
def send(etwmeter, trace, tmp_path, receiver):
    """send(*args, otlp=, resource=, pack=, **options) replays the trace to the receiver."""
    def run(*args, otlp=None, resource=None, pack=PACK, **options):
        otlp = {"endpoint": receiver.endpoint, **(otlp or {})}
        config = web_config(tmp_path, pack, resource=resource or {}, exporters={"otlp": otlp})
        done = etwmeter("replay", trace(TRACE), *config, *args, **options)
        received = Received(receiver)
        received.page, received.stderr = Page(done.stdout), done.stderr
        return received

    receiver.listen()
    return run


def check_all_signals_over_mutual_tls(program, path, folder):
    pki = Pki(folder)
    with collector(tls=pki.server_files()) as backend:
        otlp = {"endpoint": backend.endpoint, **pki.client_files()}
        program("replay", path, *web_config(folder, exporters={"otlp": otlp}))
    spans, logs = backend.spans(), backend.logs()
    assert Counter(attributes(span)["url.path"] for span in spans) == PATHS
    assert sum(map(duration_ns, spans)) == round(TOTAL_SECONDS * 1e9)
    assert Counter(log["body"]["stringValue"] for log in logs) == PATHS
    assert {(log["eventName"], log["severityNumber"]) for log in logs} == {("web.answer", 13)}
    metrics = {metric["name"]: metric for metric in backend.metrics()}
    for name, kind in ("web.exponential", "exponentialHistogram"), ("web.explicit", "histogram"):
        [point] = metrics[name][kind]["dataPoints"]
        assert int(point["count"]) == REQUESTS
        assert point["exemplars"][0]["traceId"] in {span["traceId"] for span in spans}
    assert spans[0]["resource"] == logs[0]["resource"] == metrics["web.explicit"]["resource"]
    return attributes(spans[0]["resource"])


def test_the_collector_gets_all_signals_over_mutual_tls(etwmeter, trace, tmp_path):
    resource = check_all_signals_over_mutual_tls(etwmeter, trace(TRACE), tmp_path)
    assert (resource["os.type"], resource["host.name"]) == ("linux", socket.gethostname())


def test_the_collector_gets_all_signals_under_wine(etwmeter_exe, trace, tmp_path):
    resource = check_all_signals_over_mutual_tls(etwmeter_exe, trace(TRACE), tmp_path)
    assert (resource["os.type"], resource["host.arch"]) == ("windows", "amd64")
    assert str(uuid.UUID(resource["host.id"])) == resource["host.id"]


def test_the_official_files_know_every_field(send):
    received = send(pack=NESTED_PACK)
    seen = {name for requests in received.requests.values() for request in requests
            for name in fields_in(request)}
    assert seen >= {
        "AnyValue.bool_value", "AnyValue.double_value", "AnyValue.int_value", "Metric.gauge",
        "Sum.is_monotonic", "NumberDataPoint.as_int", "NumberDataPoint.as_double",
        "HistogramDataPoint.explicit_bounds", "HistogramDataPoint.exemplars", "Buckets.offset",
        "ExponentialHistogramDataPoint.exemplars", "Exemplar.as_double", "Span.flags",
        "Status.code", "LogRecord.body", "LogRecord.event_name", "LogRecord.severity_text",
        "LogRecord.observed_time_unix_nano", "LogRecord.trace_id", "Span.parent_span_id",
    }


def test_children_and_logs_point_to_their_request(send):
    received = send(pack=NESTED_PACK)
    requests = {(span.trace_id, span.span_id): span
                for span in received.spans if not span.parent_span_id}
    handlers = [span for span in received.spans if span.parent_span_id]
    assert len(requests) == len(handlers) == len(received.logs) == REQUESTS
    for span in handlers:
        parent = requests[span.trace_id, span.parent_span_id]
        assert parent.start_time_unix_nano <= span.start_time_unix_nano
        assert span.end_time_unix_nano <= parent.end_time_unix_nano
    for log in received.logs:
        assert log.time_unix_nano == requests[log.trace_id, log.span_id].end_time_unix_nano
    assert Counter(values(log.attributes)["status"] for log in received.logs) == {304: 289, 200: 2}


def test_an_unknown_field_would_be_noticed():
    with pytest.raises(AssertionError, match="unknown field"):
        decode(METRICS, bytes([1 << 3 | 2, 2, 15 << 3, 1]))


@pytest.mark.parametrize("name", ["web.exponential", "web.explicit"])
def test_each_exemplar_is_an_exported_span_and_is_sent_once(send, name):
    received = send(*PACED, otlp={"interval": "100ms"})
    spans = {(span.trace_id, span.span_id): span for span in received.spans}
    exemplars = [row for point in received.points(name) for row in point.exemplars]
    assert len({row.span_id for row in exemplars}) == len(exemplars) >= 3
    for row in exemplars:
        span = spans[row.trace_id, row.span_id]
        assert row.time_unix_nano == span.end_time_unix_nano
        assert round(row.as_double * 1e9) == span.end_time_unix_nano - span.start_time_unix_nano


def test_deltas_add_up_to_the_totals_despite_an_outage(send, receiver):
    receiver.answer_first(METRICS, Reply(503))
    received = send(*PACED, otlp={"interval": "100ms", "temporality": "delta"})
    for name in "web.requests", "web.top", "web.capped":
        assert {data.aggregation_temporality for data in received.data(name)} == {DELTA}
        assert sum(point.as_int for point in received.points(name)) == REQUESTS
    for name in "web.exponential", "web.explicit":
        points = received.points(name)
        assert len(points) > 1
        assert sum(point.count for point in points) == REQUESTS
        assert sum(point.sum for point in points) == pytest.approx(TOTAL_SECONDS, abs=1e-9)
        for earlier, later in zip(points, points[1:]):
            assert earlier.time_unix_nano <= later.start_time_unix_nano < later.time_unix_nano
    assert sum(point.as_int for point in received.points("etwmeter.events")) == 2042
    assert received.data("web.answered")[-1].aggregation_temporality == CUMULATIVE
    assert received.points("web.answered")[-1].as_int == REQUESTS
    assert received.page.sum("etwmeter_otlp_dropped_total") == 0


def test_a_refused_delta_is_counted_and_not_repeated(send, receiver):
    receiver.answer_first(METRICS, Reply(400))
    received = send(*PACED, otlp={"interval": "100ms", "temporality": "delta"}, expect=3)
    refused = receiver.to(METRICS)[0]
    assert received.page.sum("etwmeter_otlp_rejected_total") == refused.point_count
    arrived = sum(point.as_int for point in received.points("etwmeter.events"))
    refused.reply = Reply()
    assert arrived < 2042 == sum(p.as_int for p in Received(receiver).points("etwmeter.events"))


def test_a_split_request_keeps_its_temporality_and_records(send, receiver):
    refused = set()

    def refuse_each_signal_once(request):
        is_first = request.path not in refused
        refused.add(request.path)
        return Reply(413 if is_first else 200)

    receiver.script = refuse_each_signal_once
    received = send(otlp={"temporality": "delta"})
    assert [len(requests) for requests in received.requests.values()] == [2, 2, 2]
    assert Counter(log.body.string_value for log in received.logs) == PATHS
    for name in "web.requests", "web.explicit", "web.exponential", "etwmeter.cpu":
        assert received.data(name)[0].aggregation_temporality == DELTA


def test_the_resource_takes_the_file_then_the_variables_then_the_host(send):
    listed = " a = x%2Cy%20%C3%A9 ,b=1=2,,service.name=lost,c=lost,host.name=web1,host.id=abc"
    resource, *others = send(
        resource={"c": "file", "os.description": ""},
        env={"OTEL_RESOURCE_ATTRIBUTES": listed, "OTEL_SERVICE_NAME": "shop"},
    ).resources
    assert others == [resource] * 2
    assert [resource[key] for key in ("a", "b", "c", "service.name", "host.name")] == [
        "x,y é", "1=2", "file", "shop", "web1"]
    assert "os.description" not in resource
    conventions = uuid.UUID("4d63009a-8d0f-11ee-aad7-4c796ed8e320")
    assert resource["service.instance.id"] == str(uuid.uuid5(conventions, "abc/web1"))


@pytest.mark.parametrize(
    "mistake", ["secret", "=secret", "b=secret%2", "b=secret%ff", "b=secret%00", "b=1," * 64,
                "b=" + "x" * 8192], ids=lambda text: text[:12])
def test_one_mistake_discards_all_resource_variables(send, mistake):
    received = send(env={"OTEL_RESOURCE_ATTRIBUTES": f"a=1,{mistake}"})
    assert "OTEL_RESOURCE_ATTRIBUTES is ignored" in received.stderr
    assert "secret" not in received.stderr
    assert "a" not in received.resources[0]


def test_a_receiver_that_is_down_changes_nothing_and_the_accounts_balance(
    etwmeter, trace, tmp_path, receiver
):
    otlp = {"endpoint": receiver.endpoint, "interval": "100ms"}
    wanted = replay(etwmeter, trace(TRACE), *web_config(tmp_path)).of_packs()
    agent = etwmeter.start("replay", trace(TRACE), *PACED, "--listen", "127.0.0.1:0",
                           *web_config(tmp_path, exporters={"otlp": otlp}))
    port = int(agent.wait_for_stderr(r"serving http://127.0.0.1:(\d+)/")[1])

    def balanced_page(name, value):
        page = Page(http_get(port, "/metrics")[1])
        for signal in "metrics", "spans", "logs":
            accepted, *fates = (
                page.sum(f"etwmeter_otlp_{account}", signal=signal) for account in
                ("accepted_total", "delivered_total", "rejected_total", "dropped_total", "queued"))
            assert accepted == sum(fates)
        totals = page.by("signal", name)
        return totals["spans"] == totals["logs"] == value and page

    page = agent.wait_until(lambda: balanced_page("etwmeter_otlp_queued", REQUESTS), "the queue")
    assert page.of_packs() == wanted
    assert page.sum("etwmeter_otlp_dropped_total", reason="superseded") > 0
    receiver.listen()
    agent.wait_until(lambda: balanced_page("etwmeter_otlp_delivered_total", REQUESTS), "delivery")
    agent.stop()
    [(target, _)] = page.rows("target_info")
    assert target == {key.replace(".", "_"): value
                      for key, value in Received(receiver).resources[0].items()}


def test_a_live_agent_sends_deltas_and_logs_across_a_clock_slip(host, trace, receiver):
    host.configure(trace=trace(TRACE))
    # The simulated clock runs fast, and a request that timed out would arrive twice.
    otlp = {"endpoint": receiver.listen().endpoint, "interval": "200ms", "temporality": "delta",
            "timeout": "1h"}
    pack = {key: value for key, value in PACK.items() if key != "pack"}
    agent = Agent(host, pack, exporters={"otlp": otlp, "file": {"path": "out.jsonl"}})
    agent.wait_for("etwmeter_pack_up", 1)
    agent.process.wait_until(lambda: receiver.to(METRICS), "an export")
    host.step_wall_clock(-120)
    host.feed(trace(TRACE))
    agent.wait_for("etwmeter_file_delivered_total", REQUESTS)
    agent.wait_for("etwmeter_otlp_delivered_total", REQUESTS, signal="logs")
    assert agent.page().sum("etwmeter_otlp_retries_total") == 0
    agent.stop()

    received = Received(receiver)
    assert sum(point.count for point in received.points("web.exponential")) == REQUESTS
    times = [point.time_unix_nano for point in received.points("etwmeter.build.info")]
    assert len(times) > 2 and times == sorted(set(times))
    lines = (host.folder / "out.jsonl").read_text().splitlines()
    assert [json.loads(line)["span_id"] for line in lines] == [
        log.span_id.hex() for log in received.logs]
