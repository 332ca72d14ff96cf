"""limits.memory against traces that are made to fill it, and limits.cpu on a simulated host."""

import json
import re
from pathlib import Path

import pytest

from backends import http_get
from exposition import Page
from fleet_rig import serving_port
from live_agent import APP, Agent, counting_app
from processes import free_port, run

MANIFEST = 65534  # The event in which an EventSource describes itself.
MIB = 1 << 20
LIMIT = 16 * MIB
OUTSIDE_THE_HEAP = 8 * MIB  # Code, stacks, the trace's buffers and the C library's bookkeeping.

HUNGRY = {
    "pack": "hungry",
    "providers": {"f": "Flood", "h": "Microsoft-Windows-HttpService"},
    "tables": {"urls": {"max": 1000000,
                        "put": {"from": "h/2", "key": "Url", "set": {"url": "Url"}}}},
    "spans": {
        "endless": {"max": 1000000, "timeout": "1h",
                    "start": {"from": "h/2", "key": "Url", "set": {"url": "Url"}},
                    "stop": {"from": "h/15", "key": "'never'"}, "trace": {"if": "true"}},
        "brief": {"start": {"from": "h/2", "set": {"url": "Url"}}, "stop": {"from": "h/3"},
                  "trace": {"if": "true", "rate": 100000, "attributes": {"url": "url"}}},
    },
    "metrics": [
        {"counter": "novel", "from": "f/Novel"},
        {"counter": "urls", "from": "h/2", "max": 100000, "labels": {"url": "urls[Url].url"}},
        {"histogram": "sizes", "from": "h/2", "max": 100000, "value": "$pid",
         "labels": {"url": "Url"}},
    ],
    "logs": [{"log": "url", "from": "h/2|3", "rate": 100000}],
}


@pytest.fixture(scope="module", params=[(4000, 8), (1500, 300), (300, 4000)],
                ids=["short texts", "long texts", "huge texts"])
def flood(request, etwmeter, tmp_path_factory):
    path = tmp_path_factory.mktemp("flood") / "flood.etl"
    run(etwmeter.path.with_name("flood_trace"), *request.param, path)
    yield path, request.param[0]
    path.unlink()


def peak_resident(program):
    """None with a sanitizer, whose own memory is many times the program's."""
    folder = Path(f"/proc/{program.process.pid}")
    if "libasan" in (folder / "maps").read_text():
        return None
    return 1024 * int(re.search(r"VmHWM:\s*(\d+)", (folder / "status").read_text())[1])


def test_a_full_agent_stays_within_its_memory_and_still_answers(etwmeter, flood, tmp_path):
    """The receiver is down, so the queue fills too."""
    path, rounds = flood
    (tmp_path / "hungry.yaml").write_text(json.dumps(HUNGRY))
    (tmp_path / "c.yaml").write_text(json.dumps({
        "packs": ["all", {"file": "hungry.yaml"}],
        "limits": {"memory": LIMIT, "series": 10000000},
        "exporters": {"otlp": {"endpoint": f"http://127.0.0.1:{free_port()}", "interval": "1s"},
                      "file": {"path": "log.jsonl"}},
    }))
    agent = etwmeter.start("replay", path, "--config", tmp_path / "c.yaml", "--speed", 1,
                           "--listen", "127.0.0.1:0")
    port = serving_port(agent)

    def last_page():
        status, body = http_get(port, "/metrics")
        assert status == 200
        page = Page(body)
        assert page.sum("etwmeter_memory_refusals_total") == 0
        return page.sum("etwmeter_spans_ended_total", span="endless") >= rounds and page

    page = agent.wait_until(last_page, "the end of the trace")
    assert page.sum("urls_total") == page.sum("sizes_count") >= rounds
    assert page.sum("etwmeter_series_overflows_total") > 0
    assert page.sum("novel_total") + page.sum("etwmeter_schemas_refused_total") >= rounds
    assert LIMIT / 3 < page.sum("etwmeter_memory_heap_bytes") < LIMIT
    assert (peak_resident(agent) or 0) < LIMIT + OUTSIDE_THE_HEAP
    agent.process.kill()  # It would wait for the receiver.


@pytest.mark.parametrize("value", ["25%", "-1", "25", "0.0001", "1e-1", "nan"])
def test_a_wrong_cpu_limit_is_refused(etwmeter, tmp_path, value):
    (tmp_path / "c.yaml").write_text(f"limits:\n  cpu: {value}\n")
    done = etwmeter("check", "--config", tmp_path / "c.yaml", expect=2)
    assert "c.yaml:2:8: error: expected cores from 0.001 to 8" in done.stderr


def test_a_replay_sheds_unless_it_prints_totals(etwmeter, tmp_path):
    requests = 170_000  # They take 17 s.
    run(etwmeter.path.with_name("bench_traces"), "requests", requests, tmp_path / "t.etl")
    (tmp_path / "c.yaml").write_text("limits: {cpu: 0.001}")
    args = "replay", tmp_path / "t.etl", "--config", tmp_path / "c.yaml", "--speed", 1
    serving, printing = etwmeter.start(*args, "--listen", "127.0.0.1:0"), etwmeter.start(*args)
    serving.wait_for_stderr("pack httpsys is shed")
    printing.wait()
    assert Page(printing.stdout).sum("http_server_request_duration_seconds_count") == requests


def test_the_costliest_pack_is_shed_and_restored(host):
    """It lends a table to the other, which goes on being filled."""
    costly = counting_app(name="costly")
    costly["metrics"] += [{"counter": f"more{n}", "from": "p/1", "labels": {"tid": "str($tid)"}}
                          for n in range(20)]
    costly["tables"] = {"lent": {"put": {"from": "p/2", "key": "$pid", "set": {"tid": "$tid"}}}}
    costly["spans"] = {"s": {"start": {"from": "p/4", "key": "$pid"},
                             "stop": {"from": "p/5", "key": "$pid"}, "timeout": "1h"}}
    costly["metrics"].append({"counter": "stopped", "from": "span/s"})
    cheap = counting_app("3", name="cheap", labels={"tid": "lent[$pid].tid"})
    host.register(APP)
    agent = Agent(host, costly, cheap, limits={"cpu": 0.01, "reorder": "0s"})

    def send(*ids):
        for id in ids:
            host.emit(APP, id, keywords=1, pid=8, tid=12)
        host.flush()

    def wait_for_ids(*ids):
        def is_asked():
            filters = host.sessions()["etwmeter"]["providers"][APP]["filters"]
            return set(filters["event_ids"]["ids"]) - {MANIFEST} == set(ids)

        agent.process.wait_until(is_asked, f"a filter of {ids}")

    send(4)
    agent.wait_for("etwmeter_spans_open", 1)
    host.flood("etwmeter", [host.event(APP, 1, keywords=1)] * 500, 100 * 21, 100)
    agent.process.wait_for_stderr("pack pack0 is shed for at least 1 min: .* limits.cpu of 0.01")
    wait_for_ids(2, 3)
    send(2, 3)
    page = agent.wait_for("cheap_total", 1, tid=12)
    assert page.by("pack", "etwmeter_pack_up") == {"pack0": 0, "pack1": 1}
    assert page.by("pack", "etwmeter_pack_shed") == {"pack0": 1}
    costs = page.by("pack", "etwmeter_pack_cpu_seconds_total")
    assert costs["pack0"] > 10 * costs["pack1"]
    assert page.sum("costly_total") < host.delivered()[APP, 1]

    while "pack pack0 is restored" not in agent.process.stderr:
        assert host.now() < (86400 + 600) * host.frequency, agent.process.stderr
        host.advance(20, speed=20)
    wait_for_ids(1, 2, 3, 4, 5)
    send(5, 1)
    page = agent.wait_for("costly_total", page.sum("costly_total") + 1)
    assert page.sum("stopped_total") == 0
    assert page.by("pack", "etwmeter_pack_up") == {"pack0": 1, "pack1": 1}
