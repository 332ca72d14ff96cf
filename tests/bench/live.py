"""Benchmarks of an agent that runs in real time. Those under Wine leave out what Windows itself
spends on events, and include the simulator's DLL but not Wine's server."""

import contextlib
import json
import struct
import tempfile
import time
import uuid
from pathlib import Path

from backends import collector, http_get
from etwsim import Host, make_event, wide
from exposition import Page
from fleet_rig import serving_port
from inputs import ETWMETER
from live_agent import HTTP, Agent, counting
from processes import ROOT, Background
from results import Figure, benchmark

WINDOWS = ROOT / "build/windows"
REQUESTS = "http_server_request_duration_seconds_count"
LIVE_RATE, LIVE_SECONDS, REQUESTS_PER_BUFFER = 1_100_000, 5, 200
SPAN_RATE, SPAN_SECONDS = 10_000, 10  # The rate is that of the made-up trace.
IDLE_SECONDS = 20


def threads_of(program):
    """For each thread that is still there, its CPU time in seconds and how often it has run."""
    rows = {path: path.read_text().split()
            for path in Path(f"/proc/{program.process.pid}/task").glob("*/schedstat")}
    return {path: (int(cpu_ns) / 1e9, int(runs)) for path, (cpu_ns, _, runs) in rows.items()}


def cpu_seconds(program):
    return sum(cpu for cpu, _ in threads_of(program).values())


@contextlib.contextmanager
def simulated_host():
    started = []
    with (tempfile.TemporaryDirectory(prefix="etwmeter-host-") as folder,
          contextlib.closing(Host(folder, WINDOWS / "etwmeter.exe", WINDOWS / "tests/etwsim",
                                  started)) as host):
        try:
            yield host
        finally:
            for program in started:
                program.close()
        assert host.violations() == []


def request_events(number):
    """What HTTP.sys logs of a request, of which the pack reads all four."""
    activity = str(uuid.UUID(int=number))
    url = wide(f"http://shop:80/items/{number}")
    return [
        make_event(HTTP, 1, struct.pack("<QQI", number, 1, 0), related=activity),
        make_event(HTTP, 2, struct.pack("<QI", number, 4) + url, activity=activity),
        make_event(HTTP, 3, struct.pack("<QQI", 0, number, 1) + wide("DefaultAppPool") + url
                   + bytes(4), activity=activity),
        make_event(HTTP, 12, struct.pack("<QH", number, 200), activity=activity),
    ]


def flood(title, pack, count_requests):
    events = [each for number in range(REQUESTS_PER_BUFFER) for each in request_events(number + 1)]
    per_second = LIVE_RATE // len(events)
    rounds = per_second * LIVE_SECONDS
    total = rounds * len(events)
    with simulated_host() as host:
        agent = Agent(host, pack, limits={"cpu": 0})
        cpu, started = cpu_seconds(agent.process), time.perf_counter()
        host.flood("etwmeter", events, rounds, per_second)
        agent.process.wait_until(lambda: host.delivered()[HTTP, 12], "the last event")
        seconds = time.perf_counter() - started

        def accounted_page():
            page = agent.page()
            seen = page.sum("etwmeter_events_total") + page.sum("etwmeter_events_dropped_total")
            return seen == total and page

        page = agent.process.wait_until(accounted_page, "every event to be counted")
        cpu = cpu_seconds(agent.process) - cpu
        dropped = page.sum("etwmeter_events_dropped_total")
        assert dropped or count_requests(page) == rounds * REQUESTS_PER_BUFFER
    yield Figure(f"live under Wine, {title}", (total - dropped) / seconds, "events/s",
                 at_least=1_000_000,
                 note=f"{LIVE_RATE:,} offered; {1e9 * cpu / (total - dropped):.0f} ns of CPU each")
    yield Figure("  dropped", dropped, "events", at_most=0, note=f"of {total:,}")


@benchmark()
def live(inputs):
    yield from flood("a counter by id", counting(HTTP, "1|2|3|12", labels={"id": "$id"}),
                     lambda page: min(page.sum("n_total", id=id) for id in (1, 2, 3, 12)))
    yield from flood("httpsys", "httpsys", lambda page: page.sum(
        REQUESTS, iis_app_pool="DefaultAppPool", url_scheme="http", http_response_status_code=200))


@benchmark()
def spans(inputs):
    count = SPAN_RATE * SPAN_SECONDS
    path = inputs.made_up("requests", count)
    with collector() as received, contextlib.closing(Background(
            ETWMETER, "replay", path, "--pack=httpsys", "--speed=1", "--set=httpsys.slow=0s",
            f"--set=httpsys.trace_rate={2 * SPAN_RATE}", "--otlp", received.endpoint)) as agent:
        agent.wait()
        page = Page(agent.stdout)
        assert len({span["spanId"] for span in received.spans()}) == count
    yield Figure(f"{SPAN_RATE:,} spans/s to the Collector",
                 100 * page.sum("etwmeter_cpu_seconds_total") / SPAN_SECONDS, "% of a core",
                 at_most=10, note="with reading the trace, and gzip")


@benchmark()
def idle(inputs):
    """Each agent has a configuration to watch and a port, and is not scraped meanwhile."""
    config = inputs.folder / "idle.yaml"
    config.write_text(json.dumps({}))
    with simulated_host() as host, contextlib.closing(Background(
            ETWMETER, "replay", inputs.made_up("requests", 10), "--config", config, "--speed=1",
            "--listen=127.0.0.1:0")) as replay:
        agent, port = Agent(host, consumers=2), serving_port(replay)
        programs = {"idle run, under Wine": agent.process, "idle replay that serves": replay}
        time.sleep(5)  # The start has a session of its own, which then ends.
        before = [threads_of(each) for each in programs.values()]
        time.sleep(IDLE_SECONDS)
        after = [threads_of(each) for each in programs.values()]
        assert agent.is_ready() and Page(http_get(port, "/metrics")[1]).sum(REQUESTS) == 10
    for name, old, new in zip(programs, before, after):
        shares = sorted(100 * (new[each][0] - old[each][0]) / IDLE_SECONDS for each in new)
        runs = sum(new[each][1] - old[each][1] for each in new) / IDLE_SECONDS
        yield Figure(name, sum(shares), "% of a core", at_most=0.1,
                     note=f"{runs:.0f} wake-ups a second; {shares[-1]:.3f}% in the busiest thread")
