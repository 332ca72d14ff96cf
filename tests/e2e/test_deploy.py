"""The rules, dashboards and configurations of deploy/, in the real Prometheus and Collector."""

import json
import math
import sys
from datetime import datetime

import pytest

from backends import Collector, find_backend, json_listener
from fleet_rig import (DEPLOY, SECONDS, list_hosts, load, serving_port, shipped_collector,
                       shipped_prometheus, write_host_traces)
from processes import ROOT, free_port, run, wait_until

RULES = [rule for name in load("prometheus/prometheus.yml")["rule_files"]
         for group in load(f"prometheus/{name}")["groups"] for rule in group["rules"]]
ALERTS = {rule["alert"]: rule for rule in RULES if "alert" in rule}
RULE_TESTS = sorted(DEPLOY.glob("prometheus/tests/*.yml"))
DASHBOARDS = {path.stem: json.loads(path.read_bytes()) for path in DEPLOY.glob("grafana/*.json")}
LIVE_ONLY = {
    "etwmeter_events_dropped_total", "etwmeter_events_oversized_total",
    "etwmeter_session_realtime_buffers_lost_total", "etwmeter_pack_shed",
}
# The panels of the host's view that each real trace fills.
REAL = {
    "httpsys-server-win7": ["HTTP requests (pack httpsys)", "HTTP latency, p99 (pack httpsys)"],
    "kernel-clr-win7": [
        "Processors", "Memory", "Disk latency, p99", "Disk operations", "Disk bytes by program",
        "Process starts", "Hard page faults", "Time waiting for page faults",
    ],
    "clr-gc-small": ["Time paused for GC (pack dotnet)"],
}


def test_promtool_accepts_the_configuration():
    run(find_backend("promtool"), "check", "config", "--lint=all", "--lint-fatal",
        DEPLOY / "prometheus/prometheus.yml")


def test_the_cases_of_the_rules_pass():
    run(find_backend("promtool"), "test", "rules", *RULE_TESTS, timeout=900)


def test_each_alert_has_a_firing_and_a_quiet_case():
    cases = {(check["alertname"], bool(check["exp_alerts"]), case["name"].split(" ", 1)[1])
             for path in RULE_TESTS for case in load(path)["tests"]
             for check in case["alert_rule_test"]}
    assert {case[:2] for case in cases} == {
        (name, fires) for name in ALERTS for fires in (True, False)}
    rare = [name for name, rule in ALERTS.items() if "increase(" in rule["expr"]]
    assert rare
    for name in rare:
        assert (name, True, "fires for a series that did not exist") in cases
        assert (name, False, "is quiet when a host is first scraped") in cases


def test_each_pack_has_an_alert():
    packs = {path.stem for path in ROOT.glob("config/packs/*.yaml")}
    assert {rule["labels"].get("pack") for rule in ALERTS.values()} == packs | {None}


def test_the_dashboards_are_what_their_script_writes(tmp_path):
    run(sys.executable, ROOT / "scripts/dashboards.py", tmp_path)
    assert {path.stem: json.loads(path.read_bytes()) for path in tmp_path.iterdir()} == DASHBOARDS


def queries(view, port):
    """Each panel's title and query, as Grafana sends it for that host and every pool or program."""
    for panel in DASHBOARDS[view]["panels"]:
        for target in panel["targets"]:
            query = target["expr"]
            for name, value in {"$instance": f"127.0.0.1:{port}", "$__rate_interval": "2m",
                                "$pool": ".*", "$program": ".*"}.items():
                query = query.replace(name, value)
            yield panel["title"], query


def selectors(node):
    """The metric and the matchers of each selector in a parsed query."""
    if isinstance(node, dict) and node.get("type") in ("vectorSelector", "matrixSelector"):
        yield node["name"], tuple(f"{each['name']}{each['type']}{json.dumps(each['value'])}"
                                  for each in node["matchers"])
    elif isinstance(node, (dict, list)):
        for child in node.values() if isinstance(node, dict) else node:
            yield from selectors(child)


def assert_answered(server, wanted, is_answer=math.isfinite):
    left = set(wanted)
    assert left

    def all_answered():
        left.difference_update([query for query in left
                                if any(is_answer(value) for _, value in server.query(query))])
        return not left

    try:
        wait_until(all_answered, "data", timeout=2 * SECONDS)
    except AssertionError as error:
        pytest.fail("\n".join([str(error), *sorted(left)]), pytrace=False)


def test_every_query_finds_data_in_replayed_traces(etwmeter, tmp_path):
    paths, _ = write_host_traces(etwmeter.path.parent, tmp_path, 3000)
    with (shipped_prometheus(tmp_path / "hosts.json", "500ms") as server,
          json_listener() as backend, shipped_collector(backend.server_port) as collector):
        (tmp_path / "agent.yaml").write_text("packs: [all]")
        port = serving_port(etwmeter.start("replay", *paths, "--config", tmp_path / "agent.yaml",
                                           "--speed", "4", "--listen", "127.0.0.1:0",
                                           "--otlp", collector))
        list_hosts(tmp_path / "hosts.json", [port, free_port()])
        asked = [query for view in DASHBOARDS for _, query in queries(view, port)]
        assert_answered(server, asked)

        for variable in (each for view in DASHBOARDS.values() for each in view["templating"]["list"]
                         if each["type"] == "query"):
            series, label = variable["query"].removeprefix("label_values(")[:-1].split(", ")
            assert server.api(f"label/{label}/values", **{"match[]": series}), variable

        # The cases of the rules make up their series, so only this shows that the agent has them.
        read = {selector for query in [*asked, *(rule["expr"] for rule in RULES)]
                for selector in selectors(server.api("parse_query", query=query))}
        assert all(":" in name or 'job="etwmeter"' in matchers for name, matchers in read)
        assert_answered(server, [f"{{{','.join(matchers)}}}" for name, matchers in read
                                 if name not in LIVE_ONLY])
        assert [rule for group in server.api("rules")["groups"] for rule in group["rules"]
                if rule["health"] == "err"] == []


def test_the_metrics_that_no_replay_has_are_documented():
    manual = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")
    assert [name for name in LIVE_ONLY if f"`{name}`" not in manual] == []


def test_real_traces_fill_the_view_of_a_host(etwmeter, trace, expected, tmp_path):
    with shipped_prometheus(tmp_path / "hosts.json", "500ms") as server:
        ports = {}
        for name in REAL:
            first, last = (datetime.fromisoformat(expected(name)["records"][key])
                           for key in ("first_utc", "last_utc"))
            speed = f"{(last - first).total_seconds() / 3:.3f}"
            ports[name] = serving_port(etwmeter.start("replay", trace(name), "--speed", speed,
                                                      "--listen", "127.0.0.1:0"))
        list_hosts(tmp_path / "hosts.json", ports.values())
        wanted = [dict(queries("host", ports[name]))[title]
                  for name, titles in REAL.items() for title in titles]
        # A burst can fall before the first scrape, and then its quantile is not a number.
        assert_answered(server, wanted, lambda value: True)


def test_the_collector_forwards_every_signal(etwmeter, tmp_path):
    paths, totals = write_host_traces(etwmeter.path.parent, tmp_path, 3000)
    with json_listener() as backend, shipped_collector(backend.server_port) as collector:
        etwmeter("replay", *paths, "--pack", "process", "--pack", "httpsys", "--set",
                 "httpsys.slow=0s", "--set", "httpsys.trace_rate=1000", "--otlp", collector)
    received = Collector(collector, backend.forwarded)
    assert len(received.spans()) == totals["requests"] + SECONDS
    assert sum("flaky.exe" in json.dumps(record) for record in received.logs()) == SECONDS
    assert "http.server.request.duration" in {metric["name"] for metric in received.metrics()}
