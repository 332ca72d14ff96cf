"""Runs replaying agents into the Prometheus and the Collector of deploy/, on loopback, and checks
that nothing is lost. Then it scales what they sent to a fleet."""

import contextlib
import json
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path

import fleet_rig as rig
from backends import Collector, connect, json_listener
from exposition import Page
from otlp_json import KINDS, attributes, pack_points, printed_points
from otlp_receiver import METRICS, Receiver
from processes import ROOT, Background, run
from results import Figure, benchmark

BUILD = ROOT / "build/linux"
AGENTS, REQUESTS, SPEED, FLEET = 25, 600, 4, 10_000
EVERY_SPAN = ["--set", "httpsys.slow=0s", "--set", "httpsys.trace_rate=1000"]
ALWAYS_ON = [f"--pack={name}" for name in rig.load("../config/etwmeter.yaml")["packs"]]
NO_LOSS = ("etwmeter_otlp_rejected_total", 'etwmeter_otlp_dropped_total{reason!="superseded"}',
           "etwmeter_session_events_lost_total", "etwmeter_series_overflows_total")


def check(what, got, wanted):
    if got != wanted:
        sys.exit(f"fleet: {what}: {got:,.0f}, not {wanted:,}")
    return Figure(what, got, "", note="as expected")


def check_each(what, rows_of_agents, wanted):
    """A row is a series and its value. A gauge that an export met on the way stays, at zero."""
    def tally(rows):
        return Counter(row for row in rows if row[1] != 0)

    wanted, tallies = tally(wanted), list(map(tally, rows_of_agents))
    for got in tallies:
        for row in list((got - wanted) + (wanted - got))[:4]:
            print(f"  on one side only: {row}")
    return check(what, tallies.count(wanted), len(tallies))


def start_agent(stack, folder, name, *args, **otlp):
    config = folder / f"{name}.yaml"
    config.write_text(json.dumps({"resource": {"service.instance.id": name},
                                  "exporters": {"otlp": otlp}}))
    return stack.enter_context(contextlib.closing(Background(
        BUILD / "etwmeter", "replay", *args, "--config", config, "--listen", "127.0.0.1:0")))


def stored_page(server, port):
    """The packs' series of one agent as Prometheus has them, less the buckets."""
    rows = server.query(f'{{instance="127.0.0.1:{port}", __name__!~'
                        '"etwmeter_.*|scrape_.*|target_info|up|ALERTS.*|.*:.*|.*_bucket"}')
    ours = "__name__", "job", "instance"
    return {
        (labels["__name__"], frozenset(pair for pair in labels.items() if pair[0] not in ours)):
        value for labels, value in rows
    }


def check_prometheus(server, ports, alone, requests):
    yield check_each("Prometheus: agents with every figure",
                     [stored_page(server, port).items() for port in ports],
                     [row for row in alone.of_packs().items() if not row[0][0].endswith("_bucket")])
    yield check("Prometheus: requests",
                server.value("sum(http_server_request_duration_seconds_count)"), requests)
    yield Figure("Prometheus: longest scrape",
                 server.value("max(max_over_time(scrape_duration_seconds[1h]))"), "s")
    yield check("Prometheus: failed scrapes",
                server.value("sum(count_over_time(up[1h]) - sum_over_time(up[1h]))"), 0)
    yield check("losses that the agents counted",
                sum(value for name in NO_LOSS for _, value in server.query(name)), 0)
    yield Figure("recorded series, for each host",
                 server.value('count({__name__=~"instance.*:.*"})') / AGENTS, "series")
    yield Figure("recorded series, for all together",
                 server.value('count({__name__=~"job.*:.*"})'), "series")


def check_collector(forwarded, names, alone, requests):
    def sender(item):
        return attributes(item["resource"])["service.instance.id"]

    def newest_time(export):
        return max(int(point["timeUnixNano"]) for scope in export["scopeMetrics"]
                   for metric in scope["metrics"] for kind in KINDS
                   for point in metric.get(kind, {}).get("dataPoints", []))

    # The Collector sends several requests at once, so they arrive in any order.
    arrived = [each for request in forwarded for each in request.get("resourceMetrics", [])]
    exports = sorted(arrived, key=newest_time)

    def points_of(name):
        own = [each for each in exports if sender(each) == name]
        return pack_points(Collector(None, [{"resourceMetrics": own}]))

    yield check_each("Collector: agents with every figure",
                     [points_of(name).elements() for name in names],
                     list(printed_points(alone).elements()))
    received = Collector(None, forwarded)
    spans = [(sender(span), span["spanId"]) for span in received.spans() if span["kind"] == 2]
    yield check("Collector: spans of requests", len(spans), requests)
    yield check("Collector: different ones", len(set(spans)), requests)
    yield check("Collector: log records of crashes",
                sum("flaky.exe" in json.dumps(record) for record in received.logs()),
                AGENTS * rig.SECONDS)


def run_fleet(folder, paths, totals):
    alone = Page(run(BUILD / "etwmeter", "replay", *paths).stdout)
    events = AGENTS * int(alone.sum("etwmeter_events_total"))
    requests = AGENTS * (totals["requests"] + rig.SECONDS)
    names = [f"host{number}" for number in range(AGENTS)]
    with json_listener() as backend:
        with (rig.shipped_prometheus(folder / "hosts.json", "5s") as server,
              rig.shipped_collector(backend.server_port) as url, contextlib.ExitStack() as stack):
            agents = [start_agent(stack, folder, name, *paths, *EVERY_SPAN, "--speed", SPEED,
                                  endpoint=url, interval="5s") for name in names]
            ports = list(map(rig.serving_port, agents))
            rig.list_hosts(folder / "hosts.json", ports)
            server.wait_until(f"sum(etwmeter_events_total) >= {events}")
            # One more round shows each agent after its last event, and with an empty queue.
            server.wait_until(f"min(timestamp(up)) > {time.time()} "
                              "and on () sum(etwmeter_otlp_queued) == 0")
            yield check(f"events of {AGENTS} agents", server.value("sum(etwmeter_events_total)"),
                        events)
            yield from check_prometheus(server, ports, alone, requests)
            for agent in agents:
                agent.stop()
        yield from check_collector(backend.forwarded, names, alone, requests)


def measure_host(folder, *args):
    """The series on one agent's last page, that page's bytes, and those of its one OTLP export."""
    with contextlib.closing(Receiver()) as receiver, contextlib.ExitStack() as stack:
        agent = start_agent(stack, folder, "alone", *args, endpoint=receiver.listen().endpoint)
        port = rig.serving_port(agent)
        agent.wait_until(lambda: receiver.to(METRICS), "the export")
        with connect(port) as client:
            client.request("GET", "/metrics")
            series = len(Page(client.getresponse().read().decode()).samples)
            client.request("GET", "/metrics", headers={
                "Accept": "application/openmetrics-text;version=1.0.0", "Accept-Encoding": "gzip"})
            return (series, len(client.getresponse().read()),
                    sum(int(sent.headers["Content-Length"]) for sent in receiver.to(METRICS)))


def scale(title, series, page_bytes, export_bytes):
    """At the scrape interval of deploy/, and the agent's default for OTLP."""
    scrape_s = int(rig.load("prometheus/prometheus.yml")["global"]["scrape_interval"][:-1])
    hosts = f"{FLEET:,} hosts:"
    yield Figure(f"{title}: page", series, "series",
                 note=f"{hosts} {FLEET * series / scrape_s:,.0f} samples/s")
    yield Figure(f"{title}: scrape", page_bytes, "B",
                 note=f"{hosts} {FLEET * page_bytes / scrape_s / 1e6:.1f} MB/s")
    yield Figure(f"{title}: OTLP metrics", export_bytes, "B",
                 note=f"{hosts} {FLEET * export_bytes / 60 / 1e6:.1f} MB/s")


@benchmark()
def fleet(inputs):
    with tempfile.TemporaryDirectory(prefix="etwmeter-fleet-") as name:
        folder = Path(name)
        paths, totals = rig.write_host_traces(BUILD, folder, REQUESTS)
        yield from run_fleet(folder, paths, totals)
        yield from scale("always on", *measure_host(folder, *paths, *ALWAYS_ON))
        yield from scale("and by role", *measure_host(folder, *paths))
