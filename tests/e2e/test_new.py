"""Drafts of packs: from real traces and manifests, and from made-up ones with traps."""

import re
from collections import Counter
from xml.sax.saxutils import quoteattr

import pytest
import yaml

from backends import collector
from exposition import Page, replay
from otlp_json import attributes, duration_ns
from processes import run

EF = "Microsoft.EntityFrameworkCore"
# These hold only WPP messages, a header, or what merging adds.
BARREN = {"multi-imageid", "never-closed", "wpp-cloud-filter"}


def draft(program, folder, *sources, **options):
    path = folder / "app.yaml"
    program("new", *sources, "-o", path, "--force", **options)
    return path, yaml.safe_load(path.read_text(encoding="utf-8"))


def labels_of(pack):
    return {name for metric in pack["metrics"] for name in metric.get("labels", {})}


def manifest(folder, events, provider="Contoso-Billing", maps=""):
    """Each event is a name, further attributes, and a list of `data` elements' attributes."""
    templates = "".join(
        f'<template tid="t{i}">{"".join(f"<data {field}/>" for field in fields)}</template>'
        for i, (_, _, fields) in enumerate(events, 1)
    )
    elements = "".join(
        f'<event value="{i}" name={quoteattr(name)} level="win:Informational" template="t{i}" '
        f"{more}/>" for i, (name, more, _) in enumerate(events, 1)
    )
    path = folder / "app.man"
    path.write_text(
        '<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">'
        f"<instrumentation><events><provider name={quoteattr(provider)} "
        f'guid="{{11111111-2222-3333-4444-555555555555}}"><maps>{maps}</maps>'
        f"<templates>{templates}</templates><events>{elements}</events>"
        "</provider></events></instrumentation></instrumentationManifest>", encoding="utf-8")
    return path


def field(name, in_type="UInt32", more=""):
    return f'name={quoteattr(name)} inType="win:{in_type}" {more}'


def test_entity_framework_spans_reach_the_collector(etwmeter, trace, tmp_path):
    path, pack = draft(etwmeter, tmp_path, trace("multi-user"))
    etwmeter("check", "--pack", path)
    assert pack["spans"]["activity1"]["key"] == pack["spans"]["activity2"]["key"] == "$activity"
    with collector() as receiver:
        page = Page(etwmeter("replay", trace("multi-user"), "--pack", path,
                             "--otlp", receiver.endpoint).stdout)

    spans = receiver.spans()
    assert {attributes(span)["source_name"] for span in spans} == {EF}
    assert Counter(attributes(span)["event_name"].split(".")[3] for span in spans) == {
        "Command": 52, "Transaction": 1}
    commands = [span for span in spans if ".Command." in attributes(span)["event_name"]]
    assert sum(map(duration_ns, commands)) / 1e9 == pytest.approx(0.07384, abs=5e-6)

    metrics = {metric["name"]: metric for metric in receiver.metrics()}
    points = metrics["app.activity2.duration"]["exponentialHistogram"]["dataPoints"]
    assert sum(int(point["count"]) for point in points) == 52
    assert sum(point["sum"] for point in points) == pytest.approx(0.07384, abs=5e-6)
    assert page.sum("app_activity1_duration_seconds_count") == 1
    assert page.sum("etwmeter_spans_ended_total", outcome="unfinished") == 58
    [ended] = [metric for name, metric in metrics.items() if re.search("spans.ended", name)]
    assert sum(int(point["asInt"]) for point in ended["sum"]["dataPoints"]
               if attributes(point)["outcome"] == "unfinished") == 58


def test_every_real_trace_gives_a_pack_that_measures_it(etwmeter, trace, trace_name, tmp_path):
    if trace_name in BARREN:
        assert "no events to draft from" in etwmeter("new", trace(trace_name), expect=1).stderr
        return
    path, pack = draft(etwmeter, tmp_path, trace(trace_name), "--limit", "100")
    etwmeter("check", "--pack", path)
    etwmeter("test", "--pack", path)
    page = replay(etwmeter, trace(trace_name), "--pack", path)
    for metric in pack["metrics"]:
        name = (metric.get("counter") or metric["histogram"]).replace(".", "_")
        assert page.sum(name + ("_total" if "counter" in metric else "_seconds_count")) > 0, name
    values = {value for _, labels in page.of_packs() for key, value in labels if key != "le"}
    assert [value for value in values if re.search(r"://|\\\\|@|[0-9a-f]{8}-", value)] == []


def test_every_real_manifest_gives_a_pack_that_passes(etwmeter, shared, tmp_path):
    paths = [*shared.glob("manifests/**/*.man"), *shared.glob("manifests/**/*.xml")]
    assert len(paths) >= 25
    for source in paths:
        path, _ = draft(etwmeter, tmp_path, source, "--limit", "100")
        for command in "check", "test":
            etwmeter(command, "--pack", path)
            etwmeter(command, "--pack", path, "--manifest", source)


def test_msquic_is_paired_by_names_and_pointers(etwmeter, shared, tmp_path):
    source = shared / "manifests/microsoft/msquic/MsQuicEtw.man"
    path, pack = draft(etwmeter, tmp_path, source)
    etwmeter("check", "--pack", path)
    handshake = pack["spans"]["conn_handshake"]
    assert (handshake["start"]["from"], handshake["stop"]["from"], handshake["key"]) == (
        "quic/5132", "quic/5122", "Connection")


def test_a_shared_field_joins_events_without_activity_ids(etwmeter, trace, tmp_path):
    path, pack = draft(etwmeter, tmp_path, trace("kernel-clr-win7"), "DotNETRuntime")
    assert pack["spans"]["gc"]["key"] == ["$pid", "Count"]


def test_the_demo_gives_what_its_writer_put_in(etwmeter, tmp_path):
    lines = run(etwmeter.path.with_name("demo_trace"), tmp_path / "demo.etl").stdout.splitlines()
    written = {name: int(value) for name, value in map(str.split, lines)}
    path, pack = draft(etwmeter, tmp_path, tmp_path / "demo.etl", "shop")
    page = replay(etwmeter, tmp_path / "demo.etl", "--pack", path)

    assert page.sum("app_checkout_duration_seconds_count") == written["checkouts"]
    assert page.sum("app_checkout_duration_seconds_sum") == pytest.approx(
        written["checkout_ns"] / 1e9, abs=1e-4)
    # Customer has only eight values, but they are addresses.
    assert labels_of(pack) == {"method", "result", "cache"}


def test_urls_with_few_values_are_no_labels(etwmeter, demo_trace, tmp_path):
    _, pack = draft(etwmeter, tmp_path, demo_trace, "HttpService")
    assert {"http_verb", "request_queue_name"} <= labels_of(pack)
    assert not {"url", "request_id", "site_id"} & labels_of(pack)


@pytest.mark.parametrize("name", ["Microsoft-Windows-DotNETRuntime", "kernel/Process"])
def test_a_built_in_provider_needs_no_file(etwmeter, name, tmp_path):
    path, pack = draft(etwmeter, tmp_path, name)
    assert list(pack["providers"].values()) == [name]
    assert pack["spans"]
    assert etwmeter("check", "--pack", path).stderr == ""
    etwmeter("test", "--pack", path)


def test_a_manifest_gives_keys_labels_and_durations(etwmeter, tmp_path):
    source = manifest(tmp_path, [
        ("Invoice", 'opcode="win:Start"', [field("InvoiceId"), field("Kind", "UnicodeString")]),
        ("Invoice", 'opcode="win:Stop"',
         [field("InvoiceId"), field("Status"), field("AuthCode"), field("Bytes")]),
        ("Lookup", "", [field("ElapsedMs"), field("Cached", "Boolean")]),
    ])
    path, pack = draft(etwmeter, tmp_path, source)
    assert pack["spans"]["invoice"]["key"] == ["$pid", "InvoiceId"]
    assert labels_of(pack) == {"status", "cached"}
    assert pack["metrics"][1]["value"] == "ElapsedMs * 1ms"
    etwmeter("test", "--pack", path, "--manifest", source)


@pytest.mark.parametrize("text", [
    'a\nlogs: {log: x} #', 'a" , b: \'c\\', "a: {b} # &c *d", "注文\u2028x\x85", "null", "1e3",
    'a", b #\\',
])
def test_text_stays_text(etwmeter, tmp_path, text):
    entry = f'<valueMap name="m"><map value="1" message={quoteattr(text)}/></valueMap>'
    fields = [field(text + " Type", more='map="m"'), field("Kind", more='map="m"'),
              field("`Odd` Type")]
    source = manifest(tmp_path, [(text, "", fields), (text, "", fields)], text, entry)
    path, pack = draft(etwmeter, tmp_path, source)

    assert set(pack) == {"pack", "providers", "maps", "metrics", "tests"}
    text = text.replace("\n", " ")
    assert list(pack["maps"].values()) == [{1: text}]
    assert [metric["help"] for metric in pack["metrics"]] == [f"Occurrences of {text}."] * 2
    assert len({metric["counter"] for metric in pack["metrics"]}) == 2
    etwmeter("test", "--pack", path)
    etwmeter("test", "--pack", path, "--manifest", source)


def test_no_file_is_replaced_unasked(etwmeter, demo_trace, tmp_path):
    path = tmp_path / "Mine 2.yaml"
    path.write_text("# edited\n")
    assert "--force" in etwmeter("new", demo_trace, "-o", path, expect=2).stderr
    assert path.read_text() == "# edited\n"
    etwmeter("new", demo_trace, "-o", path, "--force")
    assert path.read_text() == etwmeter("new", demo_trace, "--name", "mine_2").stdout

    source = manifest(tmp_path, [("A", "", [])])
    assert "an input" in etwmeter("new", source, "-o", source, "--force", expect=2).stderr


@pytest.mark.parametrize("args, code, message", [
    ([], 2, "needs a trace, a manifest or a provider"),
    (["absent.etl"], 1, "absent.etl"),
    (["absent.man"], (1, 2), "absent.man"),
    (["Contoso-Absent"], 1, "give a trace of it or its manifest"),
    (["kernel/Process", "--limit", "101"], 2, "--limit"),
])
def test_wrong_input_writes_nothing(etwmeter, tmp_path, args, code, message):
    assert message in etwmeter("new", *args, "-o", "p.yaml", cwd=tmp_path, expect=code).stderr
    assert list(tmp_path.iterdir()) == []


def test_a_damaged_trace_gives_a_draft_and_says_so(etwmeter, demo_trace, tmp_path):
    (tmp_path / "cut.etl").write_bytes(demo_trace.read_bytes()[:1000001])
    _, pack = draft(etwmeter, tmp_path, tmp_path / "cut.etl", expect=3)
    assert "checkout" in pack["spans"]


def test_windows_drafts_the_same(etwmeter, etwmeter_exe, demo_trace):
    assert etwmeter_exe("new", demo_trace).stdout == etwmeter("new", demo_trace).stdout


def test_an_installed_provider_needs_no_file(host, tmp_path):
    host.install(manifest=manifest(tmp_path, [
        ("InvoiceStart", 'opcode="win:Start"', [field("InvoiceId")]),
        ("InvoiceStop", 'opcode="win:Stop"', [field("InvoiceId"), field("Status")]),
    ]))
    host.run("new", "billing", "-o", "app.yaml", cwd=tmp_path)
    [span] = yaml.safe_load((tmp_path / "app.yaml").read_text())["spans"].values()
    assert (span["key"], span["stop"]["set"]) == (["$pid", "InvoiceId"], {"status": "Status"})
    assert host.run("check", "--pack", "app.yaml", cwd=tmp_path).stderr == ""
    host.run("test", "--pack", "app.yaml", cwd=tmp_path)
