"""A real Prometheus scrapes a real trace in each format, over mutual TLS and with a token."""

import math
from datetime import datetime

import pytest

import dumped
from backends import collector, prometheus
from certificates import Pki
from serving import start_server

HTTP = "http_server_request_duration_seconds"
TOKEN = "c2NyYXBlIG1l"
PROTOCOLS = {
    "text": "PrometheusText0.0.4",
    "openmetrics": "OpenMetricsText1.0.0",
    "protobuf": "PrometheusProto",
}
SHARES = [0.01, 0.25, 0.5, 0.75, 0.9, 0.99]


def ticks(record):
    whole, fraction = record["time"].removesuffix("Z").split(".")
    return int(datetime.fromisoformat(f"{whole}+00:00").timestamp()) * 10**7 + int(fraction)


@pytest.fixture(scope="module")
def durations(etwmeter, trace, expected):
    """Each request's seconds, ascending: paired here from the events, with no pack involved."""
    started, lengths = {}, []
    for record in dumped.records(etwmeter, trace("httpsys-server-win7")):
        if record["id"] == 1:
            started[record["fields"]["RequestId"]] = ticks(record)
        elif record["id"] in (10, 12):
            lengths.append(ticks(record) - started.pop(record["fields"]["RequestId"]))
    [facts] = [row["value"] for row in expected("httpsys-server-win7")["aggregates"]
               if row["name"] == "http_request_duration"]
    assert (len(lengths), sum(lengths), min(lengths), max(lengths)) == (
        facts["pairs"], facts["sum_100ns"], facts["min_100ns"], facts["max_100ns"])
    return sorted(length / 1e7 for length in lengths)


def check_classic(server, job, durations):
    assert server.value(f'sum({HTTP}_count{{job="{job}"}})') == len(durations)
    assert server.value(f'sum({HTTP}_sum{{job="{job}"}})') == pytest.approx(sum(durations))
    rows = server.query(f'sum by (le) ({HTTP}_bucket{{job="{job}"}})')
    assert {float(labels["le"]): count for labels, count in rows} == {
        bound: sum(one <= bound for one in durations)
        for bound in [*(2.0**power for power in range(-14, 7)), math.inf]
    }


def check_native(server, durations):
    assert {labels["job"] for labels, _ in server.query(f"histogram_count({HTTP})")} == {"protobuf"}
    assert server.value(f"histogram_count(sum({HTTP}))") == len(durations)
    assert server.value(f"histogram_sum(sum({HTTP}))") == pytest.approx(sum(durations))
    # The durations span 2.5 doublings, so 160 buckets give each doubling 32 of them.
    width = 2 ** (1 / 32)
    for share in SHARES:
        true = durations[math.ceil(share * len(durations)) - 1]
        found = server.value(f"histogram_quantile({share}, sum({HTTP}))")
        assert true / width <= found <= true * width, share
    # An index that is off by one would still pass the above for some shares.
    [series] = server.api("query", query=f"sum({HTTP})")["result"]
    for _, low, high, count in series["histogram"][1]["buckets"]:
        assert float(count) == sum(float(low) < one <= float(high) for one in durations)


def check_exemplars(server, spans):
    lengths = {
        (span["traceId"], span["spanId"]):
            (int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"])) / 1e9
        for span in spans
    }
    jobs = set()
    for series in server.api("query_exemplars", query=f'{{__name__=~"{HTTP}.*"}}'):
        jobs.add(series["seriesLabels"]["job"])
        for exemplar in series["exemplars"]:
            ids = exemplar["labels"]["trace_id"], exemplar["labels"]["span_id"]
            assert float(exemplar["value"]) == pytest.approx(lengths[ids])
            assert float(exemplar["value"]) <= float(series["seriesLabels"].get("le", "inf"))
    assert jobs == {"openmetrics", "protobuf"}


def series_of(server, job):
    """The labels of all that a job has stored, less the native histograms."""
    rows = server.api("query", query=f'{{job="{job}"}}')["result"]
    return {frozenset(row["metric"].items()) - {("job", job)} for row in rows if "value" in row}


def check_formats(program, path, durations, folder):
    pki = Pki(folder)
    (folder / "token").write_text(TOKEN + "\n")
    section = {"tls_server_config": pki.server_files(), "bearer_token_file": "token"}
    jobs = {
        job: {"scrape_protocols": [protocol], "authorization": {"credentials": TOKEN},
              "always_scrape_classic_histograms": True}
        for job, protocol in PROTOCOLS.items()
    }
    with collector() as receiver:
        agent, port = start_server(
            program, path, folder, section, "--otlp", receiver.endpoint,
            "--set", "httpsys.slow=0s", "--set", "httpsys.trace_rate=1000",
            resource={"rack": 'a\\b "é"', "9.lives": "x"},
        )
        with prometheus(port, tls=pki.client_files(), jobs=jobs) as server:
            server.wait_until(f"count(sum by (job) ({HTTP}_count) == {len(durations)}) == 3")
            assert server.value("min(min_over_time(up[1h]))") == 1
            for job in PROTOCOLS:
                check_classic(server, job, durations)
                [(labels, value)] = server.query(f'target_info{{job="{job}"}}')
                assert (labels["service_name"], labels["rack"], labels["key_9_lives"], value) == (
                    "etwmeter", 'a\\b "é"', "x", 1)
            text, *others = [series_of(server, job) for job in PROTOCOLS]
            assert len(text) > 100 and others == [text, text]
            check_native(server, durations)
            agent.wait_until(lambda: len(receiver.spans()) == len(durations), "the spans")
            check_exemplars(server, receiver.spans())
        agent.stop()


def test_each_format(etwmeter, trace, durations, tmp_path):
    check_formats(etwmeter, trace("httpsys-server-win7"), durations, tmp_path)


def test_each_format_under_wine(etwmeter_exe, trace, durations, tmp_path):
    check_formats(etwmeter_exe, trace("httpsys-server-win7"), durations, tmp_path)
