"""etwmeter explain: the settings that it shows, and that its bounds hold."""

import json
import re

import pytest

from exposition import replay
from processes import ROOT

MIB = 1 << 20


@pytest.fixture
def explain(etwmeter, tmp_path):
    def run(*args, pack=None, config=None):
        for flag, name, text in ("--pack", "p.yaml", pack), ("--config", "c.yaml", config):
            if text is not None:
                (tmp_path / name).write_text(text)
                args += (flag, tmp_path / name)
        return json.loads(etwmeter("explain", "--format", "json", *args).stdout)
    return run


def metrics_of(plan):
    return [metric for pack in plan["packs"] for metric in pack["metrics"]]


def count_series(page, metric):
    suffixes = ["_bucket", "_sum", "_count"] if metric["type"] == "histogram" else [""]
    return sum(len(page.rows(metric["prometheus_name"] + suffix)) for suffix in suffixes)


@pytest.fixture(scope="module")
def plan_of_all(etwmeter):
    return json.loads(etwmeter("explain", "--pack", "all", "--format", "json").stdout)


def test_no_real_trace_has_more_series(etwmeter, plan_of_all, trace, trace_name):
    page = replay(etwmeter, trace(trace_name), "--pack", "all", expect=(0, 3))
    counts = {metric["name"]: count_series(page, metric) for metric in metrics_of(plan_of_all)}
    assert sum(counts.values()) == len(page.of_packs())
    for metric in metrics_of(plan_of_all):
        assert counts[metric["name"]] <= metric["series"], metric["name"]
    assert len(page.samples) - len(page.of_packs()) <= plan_of_all["own_series"]


DISK = "pack: p\nproviders: {io: kernel/DiskIo}\nmaps: {op: {10: read, 11: write, 14: flush}}\n"


# Each count has one label set more, for the overflow series.
@pytest.mark.parametrize("metric, steady, most", [
    ("counter: n", 1, 2),
    ("counter: n, labels: {a: 'op[$id]'}", 2, 3),
    ("counter: n, labels: {a: 'op[DiskNumber]'}", 4, 5),
    ("counter: n, labels: {a: \"op[DiskNumber] ?? 'read'\", b: $id}", 6, 7),
    ("counter: n, labels: {a: 'DiskNumber > 1 ? 1 : 2', b: DiskNumber == 0}", 6, 7),
    ("counter: n, labels: {a: DiskNumber}, max: 7", 8, 8),
    ("counter: n, labels: {a: 'str(DiskNumber) ?? ''x'''}, top: {a: 5}, max: 70", 6, 71),
    ("histogram: n, value: 1, buckets: [1, 2], labels: {a: 'op[$id]'}", 2 * 5, 3 * 5),
    ("histogram: n, value: 1, unit: s", 24, 48),
    ("counter: n, if: 'false'", 0, 0),
])
def test_series_follow_from_the_labels(explain, metric, steady, most):
    [found] = metrics_of(explain(pack=f"{DISK}metrics: [{{from: io/10|11, {metric}}}]"))
    assert (found["steady_series"], found["series"]) == (steady, most)


def test_labels_are_followed_through_spans(explain):
    plan = explain(pack=DISK + """
spans:
  s:
    key: Irp
    timeout: 1s
    start: {from: io/10, set: {a: "'x'", b: "'y'"}}
    update: {from: io/14, set: {b: span.b + 'y'}}
    stop: {from: io/11, set: {a: "'z'"}}
    error: "a == 'z' ? 'bad' : null"
metrics:
- {counter: known, from: [span/s, timeout/s], labels: {a: a, e: $error}}
- {counter: circular, from: span/s, labels: {b: b}, max: 5000}""")
    assert [metric["series"] for metric in metrics_of(plan)] == [3 * 3 + 1, 5001]


@pytest.mark.parametrize("limit", [20000, 100])
def test_a_trace_can_reach_the_bound(explain, etwmeter, tmp_path, trace, limit):
    plan = explain(pack="pack: p\nproviders: {h: Microsoft-Windows-HttpService}\nmetrics:\n"
                        "- {histogram: n, from: h/1, value: 1, labels: {t: str($time)}, max: 20}",
                   config=f"limits: {{series: {limit}}}")
    page = replay(etwmeter, trace("httpsys-server-win7"), "--pack", tmp_path / "p.yaml",
                  "--config", tmp_path / "c.yaml")
    assert len(page.of_packs()) == plan["series"] - plan["own_series"]


LONG = f"\"str($time) + '{'x' * 300}'\""


@pytest.mark.parametrize("rules", [
    f"metrics: [{{histogram: n, from: k/46, value: 1, labels: {{a: {LONG}}}, max: 600}}]",
    f"metrics: [{{counter: n, from: k/46, labels: {{a: {LONG}}}, top: {{a: 1000}}}}]",
    f"metrics: [{{counter: n, from: k/46, once: {{key: {LONG}, within: 1h}}}}]",
    f"tables: {{t: {{max: 9000, put: {{from: k/46, key: {LONG}, set: {{a: {LONG}}}}}}}}}\n"
    "metrics: [{updown: n, from: rows/t}]",
], ids=["series", "top", "once", "table"])
def test_a_full_store_stays_within_its_memory(explain, etwmeter, tmp_path, trace, rules):
    def heap_and_bound(text):
        plan = explain(pack="pack: p\nproviders: {k: kernel/PerfInfo}\n" + text)
        page = replay(etwmeter, trace("kernel-clr-compressed-win8"), "--pack", tmp_path / "p.yaml")
        return page.sum("etwmeter_memory_heap_bytes"), plan["memory"]["pack_bytes"]

    idle, _ = heap_and_bound("metrics: [{counter: n, from: k/46}]")
    heap, bound = heap_and_bound(rules)
    assert bound / 2 < heap - idle <= bound


def test_open_spans_fit_in_their_memory(explain, etwmeter, tmp_path, trace):
    """They are gone when a replay ends, so the limit on memory has to tell."""
    def held(state_bytes):
        (tmp_path / "c.yaml").write_text(f"limits: {{memory: {2 * state_bytes}}}")
        page = replay(etwmeter, trace("kernel-clr-compressed-win8"), "--pack", tmp_path / "p.yaml",
                      "--config", tmp_path / "c.yaml")
        return page.sum("etwmeter_spans_ended_total", outcome="unfinished")

    bound = explain(pack=f"""pack: p
providers: {{k: kernel/PerfInfo}}
spans:
  s: {{max: 20000, timeout: 1h, overlap: queue, key: {LONG}, stop: {{from: k/73}},
      start: {{from: k/46, set: {{a: {LONG}}}}}}}
metrics: [{{updown: n, from: rows/s}}]""")["memory"]["pack_bytes"]
    assert held(bound // 2) < held(bound) == 20000


def test_a_stored_stack_counts_at_its_full_length(explain):
    def memory(text):
        return explain(pack=f"""pack: p
providers: {{k: kernel/PerfInfo}}
tables:
  t: {{max: 999, put: {{from: k/46, key: 1, set: {{a: {text}, b: str($time)}}}}}}
spans:
  s: {{max: 99, key: 1, stop: {{from: k/73}}, start: {{from: k/46, set: {{c: "t[1].a"}}}}}}
metrics: [{{updown: n, from: rows/s}}]""")["memory"]["pack_bytes"]

    assert memory("$stack") - memory("str($time)") == (1000 + 100) * (2048 - 256)


def test_sessions_and_rights(explain):
    pack = """pack: p
providers:
  h: {name: Microsoft-Windows-HttpService, level: 3, any: 0x102, pids: [4], rundown: true}
  k: kernel/PerfInfo
metrics: [{counter: a, from: h/1|10-12, labels: {s: $sid}}, {counter: b, from: k/46}]"""
    plan = explain("--cpus", "8", pack=pack,
                   config="sessions: {etwmeter: {buffer_size: 1MiB, max_buffers: 20}}")
    user, kernel = plan["sessions"]
    assert (user["kind"], user["min_buffers"], user["max_buffers"]) == ("user", 16, 20)
    assert user["providers"][0].items() >= {
        "guid": "dd5ef90a-6398-47a4-ad34-4dcecdef795f", "level": 3, "any": "0x102", "pids": [4],
        "ids": [1, 10, 11, 12], "rundown": True, "extended": ["sid"]}.items()
    assert (kernel["kernel_flags"], kernel["groups"]) == ("0x1000000", ["profile"])
    assert plan["memory"]["buffer_bytes"] == 20 * MIB + 16 * 128 * 1024 + 32 * MIB
    assert set(plan["rights"]) == {"TRACELOG_CREATE_REALTIME", "TRACELOG_GUID_ENABLE",
                                   "TRACELOG_ACCESS_KERNEL_LOGGER", "SeSystemProfilePrivilege"}


def test_the_logger_of_the_hardware_configuration_is_counted(explain):
    pack = "pack: p\nproviders: {k: kernel/%s}\nmetrics: [{counter: a, from: k/10}]"
    without, with_it = (explain("--cpus", "8", pack=pack % name)["memory"]
                        for name in ("DiskIo", "SystemConfig"))
    assert with_it["buffer_bytes"] - without["buffer_bytes"] == 16 * 128 * 1024 + 32 * MIB
    assert (with_it["queue_bytes"] - without["queue_bytes"]) // MIB == 4


def test_the_cpu_limit(explain):
    assert explain(config="limits: {cpu: 0.5}")["cpu_limit"] == 0.5
    assert explain(config="limits: {cpu: 0}")["cpu_limit"] is None


def test_the_default_packs_fit_the_default_limits(explain):
    plan = explain()
    assert 0 < plan["memory"]["pack_bytes"] < plan["memory"]["heap_bytes"] / 2
    assert plan["series"] < 20000


def test_an_attached_session_costs_no_buffers(explain):
    plan = explain(config="packs: [{pack: disk, session: a}, {pack: process, session: a}]\n"
                          "sessions: {a: {attach: Theirs}}")
    assert [(each["name"], each["kind"]) for each in plan["sessions"]] == [("Theirs", "attached")]
    assert plan["memory"]["buffer_bytes"] == 0
    assert plan["rights"] == ["WMIGUID_QUERY", "TRACELOG_ACCESS_REALTIME"]


@pytest.mark.parametrize("form", ["text", "json"])
def test_no_secret_is_shown(etwmeter, tmp_path, form):
    (tmp_path / "c.yaml").write_text(
        "resource: {key: hunter2}\n"
        "exporters: {otlp: {endpoint: 'https://127.0.0.1:1/?hunter2', headers: {key: hunter2}}}")
    result = etwmeter("explain", "--config", tmp_path / "c.yaml", "--format", form)
    assert "TRACELOG_CREATE_REALTIME" in result.stdout
    assert "hunter2" not in result.stdout + result.stderr


def test_the_manual_s_example(etwmeter, tmp_path):
    def blocks(name):
        text = (ROOT / "docs" / name).read_text(encoding="utf-8")
        return re.findall(r"```(?:yaml|text)\n(.*?)```", text, re.S)

    (tmp_path / "billing.yaml").write_text(blocks("testing.md")[0])
    shown = etwmeter("explain", "--pack", "billing.yaml", "--cpus", "8", cwd=tmp_path).stdout
    assert shown == blocks("explain.md")[0]


@pytest.mark.parametrize("cpus", ["0", "4097", "many"])
def test_a_wrong_cpu_count_is_refused(etwmeter, cpus):
    assert "--cpus: " in etwmeter("explain", "--cpus", cpus, expect=2).stderr
