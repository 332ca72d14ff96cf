"""A real trace, through to a real Prometheus and a real OpenTelemetry Collector."""

import time
from collections import Counter
from datetime import datetime

import pytest

from backends import collector, http_get, prometheus, promtool_check_metrics
from exposition import Page
from otlp_json import attributes, duration_ns, pack_points, printed_points

HTTP = "http_server_request_duration_seconds"
EVERY_SPAN = ["--set", "httpsys.slow=0s", "--set", "httpsys.trace_rate=1000"]


def request_points(receiver):
    [*_, metric] = [
        row for row in receiver.metrics() if row["name"] == "http.server.request.duration"
    ]
    assert metric["unit"] == "s"
    return metric["exponentialHistogram"]["dataPoints"]


def check_http_trace(program, path, facts):
    with collector() as receiver:
        agent = program.start(
            "replay", path, "--listen", "127.0.0.1:0", "--otlp", receiver.endpoint, *EVERY_SPAN
        )
        port = int(agent.wait_for_stderr(r"serving http://127.0.0.1:(\d+)/metrics")[1])
        with prometheus(port) as server:
            server.wait_until('etwmeter_otlp_delivered_total{signal="metrics"} > 0')
            rows = server.query(f"sum by (http_response_status_code) (histogram_count({HTTP}))")
            assert {row["http_response_status_code"]: n for row, n in rows} == {
                "304": 289,
                "200": 2,
            }
            seconds = server.value(f"histogram_sum(sum({HTTP}))")
            assert seconds == pytest.approx(0.0619784, abs=1e-9)
            median = server.value(f"histogram_quantile(0.5, sum({HTTP}))")
            assert 0.0001529 < median < 0.0008816
            assert server.value('etwmeter_events_total{session="httpsys-server-win7.etl"}') == 2042
        text = http_get(port, "/metrics")[1]
        agent.stop()
    promtool_check_metrics(text)
    assert Page(text).sum("etwmeter_otlp_delivered_total", signal="spans") == 291

    points = request_points(receiver)
    assert {
        attributes(point)["http.response.status_code"]: int(point["count"]) for point in points
    } == {"304": 289, "200": 2}
    assert sum(point["sum"] for point in points) == pytest.approx(0.0619784, abs=1e-9)
    assert sum(int(count) for point in points for count in point["positive"]["bucketCounts"]) == 291
    assert min(point["min"] for point in points) == 0.0001529
    assert max(point["max"] for point in points) == 0.0008816

    spans = receiver.spans()
    assert len({span["traceId"] for span in spans}) == len(spans) == 291
    assert {(span["name"], span["kind"]) for span in spans} == {("GET", 2)}
    assert sum(map(duration_ns, spans)) == 61_978_400
    assert Counter(attributes(span)["url.path"] for span in spans) == {
        "/helloworld.htm": 283,
        "/windir.txt": 8,
    }
    first, last = (
        datetime.fromisoformat(facts["records"][key]).timestamp()
        for key in ("first_utc", "last_utc")
    )
    assert all(first <= int(span["startTimeUnixNano"]) / 1e9 <= last for span in spans)
    assert attributes(spans[0]["resource"])["service.name"] == "etwmeter"


def test_http_trace(etwmeter, trace, expected):
    check_http_trace(etwmeter, trace("httpsys-server-win7"), expected("httpsys-server-win7"))


def test_http_trace_under_wine(etwmeter_exe, trace, expected):
    check_http_trace(etwmeter_exe, trace("httpsys-server-win7"), expected("httpsys-server-win7"))


def test_the_collector_gets_every_pack_series_that_is_printed(etwmeter, demo_trace):
    with collector() as receiver:
        page = Page(etwmeter("replay", demo_trace, "--otlp", receiver.endpoint).stdout)
    assert len(printed_points(page)) > 40
    assert pack_points(receiver) == printed_points(page)


def test_speed_shifts_times_to_now_and_keeps_durations(etwmeter, trace, tmp_path):
    (tmp_path / "c.yaml").write_text(
        "resource: {service.name: shop}\nexporters: {otlp: {interval: 100ms}}"
    )
    with collector() as receiver:
        before = time.time_ns()
        etwmeter(
            "replay",
            trace("httpsys-server-win7"),
            "--speed",
            "100",
            "--config",
            tmp_path / "c.yaml",
            "--otlp",
            receiver.endpoint,
            *EVERY_SPAN,
        )
        after = time.time_ns()
    spans = receiver.spans()
    assert all(before < int(span["endTimeUnixNano"]) < after for span in spans)
    assert sum(map(duration_ns, spans)) == 61_978_400
    assert attributes(spans[0]["resource"])["service.name"] == "shop"
    for point in request_points(receiver):
        assert before < int(point["startTimeUnixNano"]) <= int(point["timeUnixNano"]) < after
