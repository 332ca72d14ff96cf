"""The soak: endless new processes, labels and unfinished spans, while the agent is scraped and
reloaded and its Collector comes and goes. Any count that is off by one fails it.

ETWMETER_SOAK_EVENTS sets its length. It takes 24 bytes of disk for each event.
"""

import contextlib
import json
import os
import time
from collections import Counter

from backends import collector, find_backend, http_get
from exposition import Page
from fleet_rig import serving_port
from inputs import BUILD, ETWMETER
from processes import Background, free_port, run
from results import Figure, benchmark

EVENTS = int(os.environ.get("ETWMETER_SOAK_EVENTS") or 100_000_000)
SPEED = 400  # Some 330,000 events a second, and an hour of the trace in 9 s.
SCRAPE_SECONDS, RELOAD_SECONDS, UP_SECONDS, DOWN_SECONDS = 0.5, 4, 12, 6
STALL_SECONDS = 300
MIB = 1 << 20


def pack(edition):
    """Each edition has a metric that the next one lacks. All else is kept over a reload."""
    return {
        "pack": "soak",
        "providers": {"h": "Microsoft-Windows-HttpService"},
        "spans": {"patient": {"start": {"from": "h/1", "key": "$related"},
                              "stop": {"from": "h/12"}, "timeout": "10s"}},
        "metrics": [
            {"counter": "soak.starts", "from": "h/1"},
            {"counter": "soak.ends", "from": ["span/patient", "timeout/patient"]},
            {"counter": "soak.urls", "from": "h/2", "labels": {"url": "Url"}},
            {"counter": "soak.owners", "from": "h/12", "labels": {"exe": "proc[$pid].name"},
             "top": {"exe": 20}},
            {"counter": f"edition{edition}", "from": "h/12", "labels": {"pid": "str($pid)"}},
        ],
        "logs": [
            {"log": "soak.url", "from": "h/2", "rate": 1, "body": "Url",
             "if": "glob(Url, 'http*')"},
            {"log": "soak.too_large", "from": "h/2", "body": "Url", "if": "glob(Url, 'x*')",
             "attributes": {f"copy{number}": "Url" for number in range(32)}},
        ],
    }


def configuration(port):
    """The queue outlasts an outage, so that the deltas must add up."""
    return {
        "packs": ["process", {"pack": "httpsys", "params": {"slow": "0s", "trace_rate": 1}},
                  {"file": "soak.yaml"}],
        "exporters": {"otlp": {"endpoint": f"http://127.0.0.1:{port}", "interval": "2s",
                               "temporality": "delta", "retry_for": "1h", "max_request": "12KiB"}},
    }


def check_balances(page):
    """What holds on every page."""
    for signal in ("metrics", "spans", "logs"):
        assert page.sum("etwmeter_otlp_accepted_total", signal=signal) == sum(
            page.sum(f"etwmeter_otlp_{fate}", signal=signal)
            for fate in ("delivered_total", "rejected_total", "dropped_total", "queued")), signal
    for span in ("request", "patient"):
        assert page.sum("soak_starts_total") == (page.sum("etwmeter_spans_ended_total", span=span)
                                                 + page.sum("etwmeter_spans_open", span=span)), span
    assert page.sum("etwmeter_memory_refusals_total") == 0
    assert page.sum("etwmeter_config_reloads_total", result="refused") == 0


class Soak:
    def __init__(self, agent, pack_path):
        self.agent, self.port, self.pack_path = agent, serving_port(agent), pack_path
        self.page = None
        self.memory = []  # Of each scrape: events so far, resident bytes, heap bytes.
        self.edition = 0
        self.edited_at = self.moved_at = time.monotonic()
        self.items = Counter()  # What the Collector got, by signal,
        self.totals = Counter()  # and the sum of each metric's deltas.
        self.span_ids = set()

    def scrape(self):
        status, body = http_get(self.port, "/metrics")
        assert status == 200, self.agent.stderr
        page, before = Page(body), self.page
        check_balances(page)
        progress = "etwmeter_events_total", "etwmeter_otlp_delivered_total"
        if before is None or any(page.sum(name) != before.sum(name) for name in progress):
            self.moved_at = time.monotonic()
        assert time.monotonic() - self.moved_at < STALL_SECONDS, self.agent.stderr
        self.memory.append([page.sum(f"etwmeter_{name}") for name in
                            ("events_total", "memory_resident_bytes", "memory_heap_bytes")])
        self.page = page
        time.sleep(SCRAPE_SECONDS)

    def has_read_all(self):
        return self.page.sum("etwmeter_spans_ended_total", outcome="unfinished") > 0

    def has_sent_all(self):
        """The last metrics follow the last records, so it takes two calm pages in a row."""
        before = self.page
        self.scrape()
        return (self.page.sum("etwmeter_otlp_queued") == 0 and
                before.sum("etwmeter_otlp_delivered_total") ==
                self.page.sum("etwmeter_otlp_accepted_total") -
                self.page.sum("etwmeter_otlp_dropped_total"))

    def edit_if_due(self):
        if (self.page.sum("etwmeter_config_reloads_total") == self.edition and
                time.monotonic() - self.edited_at >= RELOAD_SECONDS):
            self.edition += 1
            self.edited_at = time.monotonic()
            draft = self.pack_path.with_suffix(".new")
            draft.write_text(json.dumps(pack(self.edition)))
            draft.replace(self.pack_path)

    def watch(self, seconds):
        end = time.monotonic() + seconds
        self.scrape()
        while time.monotonic() < end and not self.has_read_all():
            self.edit_if_due()
            self.scrape()

    def take_from(self, received):
        spans = received.spans()
        self.span_ids.update(span["spanId"] for span in spans)
        self.items.update(spans=len(spans), logs=len(received.logs()))
        for metric in received.metrics():
            [points] = [data["dataPoints"] for data in metric.values()
                        if isinstance(data, dict) and "dataPoints" in data]
            self.items["metrics"] += len(points)
            self.totals[metric["name"]] += sum(
                int(point.get("count", point.get("asInt", 0))) for point in points)


def check_totals(soak, made):
    page, rounds = soak.page, made["rounds"]
    assert page.sum("etwmeter_events_total") == made["events"] + 1  # The file's header.
    fates = {span: page.by("outcome", "etwmeter_spans_ended_total", span=span)
             for span in ("request", "patient")}
    assert fates["request"]["stopped"] == fates["patient"]["stopped"] == rounds
    # 100 requests a second go unanswered. httpsys has room for 16,384, and `patient` waits 10 s.
    assert fates["request"]["evicted"] + fates["request"]["unfinished"] == rounds
    assert fates["patient"]["timeout"] + fates["patient"]["unfinished"] == rounds
    expected = {
        "soak.starts": 2 * rounds, "soak.urls": 2 * rounds, "soak.owners": rounds,
        "soak.ends": rounds + fates["patient"]["timeout"],
        "http.server.request.duration": rounds,
        "windows.process.starts": rounds, "windows.process.lifetime": (rounds + 3) // 4,
    }
    assert {name: soak.totals[name] for name in expected} == expected, soak.totals
    assert page.by("signal", "etwmeter_otlp_delivered_total") == soak.items, soak.items
    assert len(soak.span_ids) == soak.items["spans"]
    assert rounds == soak.items["spans"] + page.sum(
        "etwmeter_rule_skipped_total", pack="httpsys", reason="rate_limit")
    assert 2 * rounds == soak.items["logs"] + made["long_urls"] + page.sum(
        "etwmeter_rule_skipped_total", pack="soak", reason="rate_limit")
    assert made["long_urls"] == page.sum("etwmeter_otlp_dropped_total") == page.sum(
        "etwmeter_otlp_dropped_total", signal="logs", reason="too_large")


def memory_figures(soak, events):
    """The first quarter is for filling the tables."""
    for column, name in ((1, "resident"), (2, "heap")):
        second, last = (max((row[column] for row in soak.memory
                             if quarter <= 4 * row[0] / events <= quarter + 1), default=0) / MIB
                        for quarter in (1, 3))
        yield Figure(f"  {name}, peak of the last quarter", last, "MiB",
                     at_most=round(1.1 * second, 1), note=f"{second:.1f} in the second")


@benchmark(on_request=True)
def soak(inputs):
    find_backend("otelcol")
    trace, config, pack_path = (inputs.folder / name
                                for name in ("soak.etl", "soak-config.yaml", "soak.yaml"))
    made = json.loads(run(BUILD / "bench_soak", EVENTS, trace, timeout=3600).stdout)
    port, outages = free_port(), 0
    config.write_text(json.dumps(configuration(port)))
    pack_path.write_text(json.dumps(pack(0)))
    with contextlib.closing(Background(ETWMETER, "replay", trace, "--config", config,
                                       f"--speed={SPEED}", "--listen=127.0.0.1:0")) as agent:
        state, is_over = Soak(agent, pack_path), False
        while not is_over:
            state.watch(DOWN_SECONDS)
            outages += 1
            with collector(port=port) as received:
                state.watch(UP_SECONDS)
                if is_over := state.has_read_all():
                    while not state.has_sent_all():
                        pass
            state.take_from(received)
        check_totals(state, made)
        agent.stop(expect=3)  # For the records that are too large.
    page = state.page
    yield Figure("soak, all accounted for", made["events"], "events",
                 note=f"{len(state.memory)} scrapes, {outages} outages, "
                      f"{page.sum('etwmeter_config_reloads_total'):.0f} reloads, "
                      f"{page.sum('etwmeter_cpu_seconds_total'):.0f} s of CPU")
    yield Figure("  the Collector got", state.items.total(), "items",
                 note=", ".join(f"{count:,} {signal}" for signal, count in state.items.items()))
    yield Figure("  series that came and expired", page.sum("etwmeter_series_expired_total"),
                 "series")
    yield from memory_figures(state, made["events"])
