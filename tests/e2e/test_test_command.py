"""etwmeter test: what passes, what fails, and that no slip in a test passes."""

import json
import re

import pytest

from processes import ROOT

MANIFEST = """<instrumentationManifest><instrumentation><events>
<provider name="Shop" guid="{11111111-2222-3333-4444-555555555555}"><events>
<event value="1" template="old"/><event value="1" version="1" template="new"/></events><templates>
<template tid="old"><data name="Amount" inType="win:UInt16"/></template>
<template tid="new"><data name="Cart" inType="win:Pointer"/><data name="Count" inType="win:UInt16"/>
<struct name="Items" count="Count"><data name="Name" inType="win:UnicodeString"/>
<data name="Price" inType="win:Double"/></struct><data name="Amount" inType="win:UInt32"/>
</template></templates></provider></events></instrumentation></instrumentationManifest>"""

PACK = """pack: shop
params: {factor: 1}
providers: {s: Shop, a: Shop.App, io: kernel/DiskIo}
spans:
  order:
    timeout: 10s
    start: {from: a/Start}
    stop: {from: a/Stop}
    trace: {kind: server, attributes: {shop.pid: $pid}}
  step:
    timeout: 10s
    start: {from: a/Step}
    stop: {from: a/Done}
    parent: {span: order, key: $related}
    trace: {}
metrics:
- {counter: sold, from: s/1, value: Amount * param.factor, labels: {item: "Items[1].Name ?? null"}}
- {histogram: took, unit: s, from: span/order, value: $duration, buckets: [0.01, 1]}
- {updown: open, from: rows/order}
- {counter: peers, from: a/Peer|7, labels: {ip: ip(Host.Address), ok: Ok}}
- {counter: raw, from: a/9, value: u32(0), labels: {text: wstr(4)}}
- {gauge: seen, from: a/Who, value: $cpu, labels: {sid: $sid, tid: $tid, session: $session}}
- counter: read
  from: io/10
  value: TransferSize
  labels: {exe: "proc[thread[IssuingThreadId ?? $tid].pid].name"}
logs:
- {log: shop.note, from: a/Note, severity: warn, body: Text}
tests:
"""

SALE = "{from: s/1, Amount: 5, Items: [{Name: a}, {Name: 'b\"é', Price: 1.5}]}"
ORDER = "{from: a/Start, $activity: 1, $pid: 8}, {from: a/Stop, $activity: 1, $time: 5ms}"
PEER = "'Host': {'Address:sockaddr': '[::1]:80'}, Ok: true"


@pytest.fixture
def run_case(etwmeter, tmp_path):
    def run(events, lines, expect=0, more="", program=etwmeter):
        (tmp_path / "shop.man").write_text(MANIFEST)
        (tmp_path / "shop.yaml").write_text(
            f"{PACK}- name: case\n  events: [{events}]\n  {more}\n  expect:\n"
            + "".join(f"  - {json.dumps(line)}\n" for line in lines), encoding="utf-8")
        return program("test", "shop.yaml", "--manifest", "shop.man", cwd=tmp_path,
                       expect=expect).stdout
    return run


CASES = {
    "arrays of structs": (SALE, "", {r'sold_total{item="b\"é"}': 5, 'sold_total{item!=""}': 5}),
    "an old version": ("{from: s/1, $version: 0, Amount: 7}", "", {'sold_total{item=""}': 7}),
    "32-bit pointers": ("{from: s/1, $pointer_size: 4, Amount: 7, $size: 10}", "",
                        {"sold_total": 7}),
    "a cut payload": ("{from: s/1, Amount: 7, $size: 10}", "",
                      {"sold_total": 0, 'etwmeter_rule_skipped_total{reason="malformed"}': 1}),
    "params": (SALE, "params: {factor: 3}", {"sold_total": 15, "etwmeter_rule_skipped_total": 0}),
    "a span": (ORDER, "", {
        "took_seconds_sum": 0.005, 'took_seconds_bucket{le="10ms"}': 1, "open": 0,
        'span:order{shop.pid="8",$kind="server",$duration="5ms",$failed="false",$parent=""}': 1}),
    "a parent": ("{from: a/Start, $activity: 1}, {from: a/Step, $activity: 2, $related: 1},"
                 "{from: a/Done, $activity: 2}, {from: a/Stop, $activity: 1}", "",
                 {'span:step{$parent="order"}': 1}),
    "an open span": ("{from: a/Start, $activity: 1}", "until: 9s", {"open": 1, "span:order": 0}),
    "a timeout": ("{from: a/Start, $activity: 1}", "until: 10s",
                  {'span:order{error.type="timeout"}': 1}),
    "lost events": ("{from: a/Start, $activity: 1}, lost", "",
                    {'etwmeter_spans_ended_total{outcome="lost"}': 1}),
    "no schema": (f"{{from: a/Peer, {PEER}}}, {{from: a/7, {PEER}}}", "",
                  {'peers_total{ip="::1",ok="true"}': 2}),
    "raw bytes": ("{from: a/9, $payload: 010100006100}, {from: a/9, $payload: [u32: 3, wstr: a]}",
                  "", {'raw_total{text="a"}': 260}),
    "headers": ("{from: a/Who, $cpu: 3, $sid: S-1-5-18, $tid: 4, $session: 2}", "",
                {'seen{sid="S-1-5-18",tid="4",session="2"}': 3}),
    "borrowed tables": ("{from: kernel/Process/3, ProcessId: 8, ImageFileName: App.exe},"
                        "{from: kernel/Thread/3, ProcessId: 8, TThreadId: 9},"
                        "{from: io/10, IssuingThreadId: 9, TransferSize: 4KiB}", "",
                        {'read_total{exe="app.exe"}': 4096}),
    "a log": ("{from: a/Note, Text: 'C:\\app'}", "",
              {'log:shop.note{$body="C:\\app",$severity="warn"}': 1}),
}


@pytest.mark.parametrize("case", CASES)
def test_right_values_pass_and_wrong_ones_fail(run_case, case):
    events, more, values = CASES[case]
    assert "1 passed" in run_case(events, [f"{k} {v}" for k, v in values.items()], more=more)
    report = run_case(events, [f"{k} {v + 1}" for k, v in values.items()], more=more, expect=1)
    assert [float(text) for text in re.findall(r"actual: +(\S+)", report)] == list(values.values())


def test_a_failure_shows_its_place_and_the_series(run_case):
    line = PACK.count("\n") + 5
    assert run_case(SALE, ['sold_total{item="c"} 5'], expect=1) == (
        "FAIL  shop: case\n"
        f'  shop.yaml:{line}:5: sold_total{{item="c"}}\n'
        "    expected: 5\n"
        "    actual:   0 (nothing matches)\n"
        '      sold_total{item="b\\"é"} 5\n'
        "\n1 pack: 0 passed, 1 failed, 0 in error\n")


def test_comparisons_and_absence(run_case):
    events = "{from: s/1, Amount: 0}, {from: a/9, $payload: [u32: 4000000000]}"
    run_case(events, ["sold_total >= 0", "sold_total < 1", "sold_total <= 0", "raw_total > 1KiB",
                      "peers_total absent"])
    wrong = ["sold_total > 0", "sold_total < 0", "sold_total absent", "raw_total 4000000001"]
    assert run_case(events, wrong, expect=1).count("expected:") == len(wrong)


@pytest.mark.parametrize("events, lines, message", [
    (SALE, ["sald_total 0"], "unknown metric 'sald_total'; did you mean 'sold_total'?"),
    (SALE, ["took_seconds 0"], "unknown metric 'took_seconds'"),
    (SALE, ["etwmeter_rule_skiped_total 0"], "did you mean 'etwmeter_rule_skipped_total'?"),
    (SALE, ['sold_total{iten="x"} 0'], "no label 'iten'; did you mean 'item'?"),
    (SALE, ['sold_total{item="c"} 0'], "the line cannot fail"),
    (SALE, ['sold_total{item="c"} absent', 'sold_total{item="c"} < 1'], "the line cannot fail"),
    (ORDER, ['span:order{$kind="serve"} 0'], "value 'serve'; did you mean 'server'?"),
    (ORDER, ['span:order{$kind="Server"} 0'], "the line cannot fail"),
    (ORDER, ['span:order{error.type="STATUS_DISK_FUL"} 0'], "the line cannot fail"),
    (SALE, ["span:ordr 0"], "did you mean 'span:order'?"),
    (SALE, ['span:order{shop.pod="1"} 0'], "did you mean 'shop_pid'?"),
    (SALE, ["log:shop.not absent"], "did you mean 'log:shop.note'?"),
    (ORDER, ['took_seconds_bucket{le="0.5"} 0'], "has no bound of 0.5"),
    (SALE, ["sold_total"], "expected a value"),
    (SALE, ['sold_total{item="x} 0'], "expected a value in double quotes"),
    (SALE, [], "the test expects nothing"),
    ("", ["sold_total 0"], "give either 'events' or 'trace'"),
    ("{from: s/1, Amout: 1}", ["sold_total 0"], "no field 'Amout'; did you mean 'Amount'?"),
    ("{from: s/1, $pdi: 1}", ["sold_total 0"], "did you mean '$pid'?"),
    ("{from: s/1, $version: 5, Amount: 0}", ["sold_total 0"], "no schema gives version 5"),
    ("{from: s/2}", ["sold_total 0"], "no schema describes s/2, and no rule selects it"),
    ("{from: oi/10}", ["sold_total 0"], "did you mean 'io'?"),
    ("{from: a/Strat}", ["sold_total 0"], "did you mean 'Start'?"),
    ("{from: a/Note, Txet: x}", ["sold_total 0"], "did you mean 'Text'?"),
    ("{from: a/7, Host: {Adress: x}}", ["sold_total 0"], "did you mean 'Address'?"),
    ("{from: a/Note, 'Text:wsrt': x}", ["sold_total 0"], "did you mean 'wstr'?"),
])
def test_a_slip_is_an_error(run_case, events, lines, message):
    report = run_case(events, lines, expect=2)
    assert re.search(r"^ERROR shop: case\n  shop.yaml:\d+:\d+: .*" + re.escape(message), report)


def test_a_value_that_could_occur_may_be_expected_not_to(run_case):
    events = r"{from: s/1, Items: [{Name: 'C:\Dir\App.exe'}]}"
    values = "app.exe", "Dir", "timeout", "STATUS_DISK_FULL", "404", ""
    run_case(events, [f'span:order{{error.type="{value}"}} 0' for value in values])
    run_case(events, ['sold_total{item="c"} 0', 'peers_total{ip="c"} 1'], expect=1)


def test_a_trace_is_found_beside_its_pack(etwmeter, tmp_path, trace, expected):
    records = expected("multi-user")["records"]["total"]
    (tmp_path / "a.etl").symlink_to(trace("multi-user"))
    pack = tmp_path / "p.yaml"
    for count, code in (records, 0), (records - 1, 1):
        pack.write_text("pack: p\nproviders: {k: kernel/EventTrace}\n"
                        "metrics: [{counter: headers, from: k/0}]\n"
                        "tests: [{name: t, trace: a.etl,"
                        f" expect: [headers_total 1, etwmeter_events_total {count}]}}]")
        etwmeter("test", pack, expect=code)
    (tmp_path / "a.etl").unlink()
    assert "p.yaml:4:" in etwmeter("test", pack, expect=2).stdout


def test_one_bad_pack_hides_no_other(etwmeter, tmp_path):
    (tmp_path / "lender.yaml").write_text(
        "pack: lender\nproviders: {a: A}\n"
        "tables: {names: {put: {from: a/Name, key: $pid, set: {name: Name}}}}")
    (tmp_path / "user.yaml").write_text(
        "pack: user\nproviders: {b: B}\n"
        "metrics: [{counter: n, from: b/Go, labels: {name: 'names[$pid].name'}}]\n"
        "tests: [{name: t, events: [{from: A/Name, Name: x}, {from: b/Go}],"
        " expect: ['n_total{name=\"x\"} 1']}]")
    report = etwmeter("test", "lender.yaml", "nosuch", "user.yaml", cwd=tmp_path, expect=2).stdout
    assert "the pack has no 'tests'" in report and "unknown pack 'nosuch'" in report
    assert "ok    user: 1 test\n" in report


def test_the_manual_s_example(etwmeter, tmp_path):
    pack, report = re.findall(r"```(?:yaml|text)\n(.*?)```",
                              (ROOT / "docs/testing.md").read_text(encoding="utf-8"), re.S)[:2]
    (tmp_path / "billing.yaml").write_text(pack)
    etwmeter("test", "billing.yaml", cwd=tmp_path)
    (tmp_path / "billing.yaml").write_text(pack.replace('"card"} 1', '"card"} 2'))
    assert etwmeter("test", "billing.yaml", cwd=tmp_path, expect=1).stdout == report


def test_on_windows(run_case, etwmeter_exe):
    run_case(f"{SALE}, {ORDER}, {{from: a/Peer, {PEER}}}",
             ["sold_total 5", "took_seconds_sum 5ms", 'peers_total{ip="::1"} 1'],
             program=etwmeter_exe)
