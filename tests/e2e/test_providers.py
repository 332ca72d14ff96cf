"""`providers` against manifests as Python reads them, real traces and the simulated host."""

import json
import re
import uuid
from pathlib import Path
from xml.etree import ElementTree

import pytest

FORMAT_1 = Path(__file__).with_name("exports") / "format-1.man"
PROCESS = "Microsoft-Windows-Kernel-Process"
HTTP = "Microsoft-Windows-HttpService"


def providers(program, *args):
    return json.loads(program("providers", "--format", "json", *args).stdout)["providers"]


def names(program, *args):
    return [provider["name"] for provider in providers(program, *args)]


def without_sources(provider):
    return {**provider, "events": [{**event, "source": None} for event in provider["events"]]}


def manifest_of(shared, name):
    return shared / "manifests/win11-26100" / f"{name}.xml"


def declared(path, tag):
    return ElementTree.parse(path).findall(f".//{{*}}{tag}")


def test_list_and_search(etwmeter, shared):
    builtin = names(etwmeter)
    assert {"kernel/Process", HTTP} <= set(builtin) and builtin == sorted(builtin, key=str.lower)

    folder = shared / "manifests/win11-26100"
    known = sorted((each.get("name") for path in folder.glob("*.xml")
                    for each in declared(path, "provider")), key=str.lower)
    assert names(etwmeter, "--manifest", folder) == known
    assert names(etwmeter, "--manifest", folder, "KERNEL-") == [n for n in known if "Kernel-" in n]
    assert names(etwmeter, "--manifest", folder, "*-kernel-f?le") == [
        "Microsoft-Windows-Kernel-File"]
    assert etwmeter("providers", "22FB2CD6").stdout == (
        f"22fb2cd6-0e7b-422b-a0c7-2fad1fd0e716  {PROCESS}\n")
    assert PROCESS in etwmeter("providers", PROCESS + "x", expect=1).stderr


def test_description_agrees_with_the_manifest(etwmeter, shared):
    path = manifest_of(shared, PROCESS)
    [found] = providers(etwmeter, "--manifest", path, PROCESS.upper())
    assert [found] == providers(etwmeter, "--manifest", path, "{%s}" % found["guid"].upper())

    masks = {each.get("name"): int(each.get("mask"), 16) for each in declared(path, "keyword")}
    assert {each["name"]: int(each["mask"], 16) for each in found["keywords"]} == masks
    templates = {each.get("tid"): each for each in declared(path, "template")}
    texts = {f"$(string.{each.get('id')})": each.get("value") for each in declared(path, "string")}
    events = {(each["id"], each["version"]): each for each in found["events"]}
    assert len(events) == len(declared(path, "event"))
    for each in declared(path, "event"):
        event = events[int(each.get("value")), int(each.get("version"))]
        if event["source"] == "built-in":
            assert each.get("template") is None
            continue
        assert event["message"] == texts.get(each.get("message"))
        assert int(event["keywords"], 16) == sum(map(masks.get, each.get("keywords", "").split()))
        assert [(field["name"], field["in_type"]) for field in event["fields"] or []] == [
            (data.get("name"), data.get("inType"))
            for data in templates.get(each.get("template"), [])]


@pytest.mark.parametrize("name, provider", [
    ("tracelogging-sih", "SIHTraceLogging"),
    ("httpsys-server-win7", HTTP),
    ("classic-process-v2-32bit", "kernel/Process"),
])
def test_what_is_shown_works_in_a_pack(etwmeter, trace, expected, tmp_path, name, provider):
    text = etwmeter("providers", "--trace", trace(name), provider).stdout
    [found] = providers(etwmeter, "--trace", trace(name), provider)
    selectors = sorted({event["selector"] for event in found["events"]})
    assert all(f"\n{selector}" in text for selector in selectors)
    (tmp_path / "p.yaml").write_text(
        f"pack: p\n{re.search(r'In a pack: +(.*)', text)[1]}\nmetrics:\n"
        f"  - {{counter: seen, from: {json.dumps(selectors)}}}\n")
    page = etwmeter("replay", "--pack", tmp_path / "p.yaml", trace(name)).stdout
    ids = {event["id"] for event in found["events"]}
    assert int(re.search(r"^seen_total (\d+)", page, re.M)[1]) == sum(
        row["count"] for row in expected(name)["per_event"]["counts"]
        if row["provider"] == found["guid"] and (None in ids or row["id"] in ids))


def test_trace_lists_its_own_providers(etwmeter, trace, expected):
    name = "httpsys-server-win7"
    assert {each["guid"] for each in providers(etwmeter, "--trace", trace(name))} == set(
        expected(name)["per_provider"]["counts"])


def test_export_in_format_1_loads_and_is_written_again(etwmeter):
    [shop] = providers(etwmeter, "--manifest", FORMAT_1, "contoso-shop")
    assert shop["keywords"] == [{"mask": "0x10", "name": "Orders"},
                                {"mask": "0x20", "name": "Slow & late"}]
    assert shop["maps"] == {"1": [{"value": 1, "name": "$(Paid)"}]}
    order, empty, unknown = shop["events"]
    plain = {"type": "int", "out_type": None}
    assert order == {
        "id": 7, "version": 1, "name": "Order/Start", "selector": "shop/7", "level": 4, "opcode": 1,
        "task": 300, "channel": 0, "keywords": "0x8000000000000030", "source": "manifest",
        "message": "Order is <%1>\nnow", "fields": [
            {"name": "State", "in_type": "win:UInt32", "map": 1, **plain},
            {"name": "Count", "in_type": "win:UInt16", **plain},
            {"name": "Lines", "type": None, "in_type": "struct", "out_type": None, "count": "Count",
             "fields": [{"name": "Item", "type": None, "in_type": "win:UnicodeString",
                         "out_type": None, "length": "(prefix)"}]},
            {"name": "Peer", "type": "addr", "in_type": "win:Binary", "out_type": "win:IPv6",
             "length": 16}]}
    assert (empty["name"], empty["fields"], unknown["fields"]) == (None, [], None)
    assert '"Order is <%1> now"' in etwmeter("providers", "--manifest", FORMAT_1,
                                             "contoso-shop").stdout
    again = etwmeter("providers", "--manifest", FORMAT_1, "--format", "manifest").stdout
    assert again == re.sub("<!--.*\n", "", FORMAT_1.read_text())


def test_export_in_a_later_format_is_refused(etwmeter, tmp_path):
    (tmp_path / "a.man").write_text(FORMAT_1.read_text().replace('format="1"', 'format="2"'))
    assert "format 2" in etwmeter("providers", "--manifest", tmp_path / "a.man", expect=2).stderr


def assert_round_trip(etwmeter, source, exported):
    etwmeter("providers", *source, "--format", "manifest", "-o", exported)
    guids = [each["guid"] for each in providers(etwmeter, "--manifest", exported)]
    before = providers(etwmeter, *source, *guids)
    after = providers(etwmeter, "--manifest", exported, *guids)
    assert guids and list(map(without_sources, after)) == list(map(without_sources, before))
    return guids


def test_every_manifest_survives_export(etwmeter, shared, tmp_path):
    paths = [path for path in (shared / "manifests").rglob("*") if path.suffix in (".man", ".xml")]
    assert len(paths) >= 25
    for path in paths:
        source, exported = ["--manifest", path], tmp_path / "out.man"
        guids = assert_round_trip(etwmeter, source, exported)
        assert guids == [each["guid"] for each in providers(etwmeter, *source)], path
        assert (etwmeter("providers", "--manifest", exported, *guids).stdout
                == etwmeter("providers", *source, *guids).stdout), path


@pytest.mark.parametrize("name", ["rpc-embedded-schema", "eventsource-manifest",
                                  "kernel-clr-compressed-win8", "multi-imageid"])
def test_schemas_of_a_trace_survive_export(etwmeter, trace, tmp_path, name):
    assert_round_trip(etwmeter, ["--trace", trace(name)], tmp_path)


def test_tracelogging_is_not_exported(etwmeter, trace, tmp_path):
    done = etwmeter("providers", "--trace", trace("tracelogging-sih"), "--format", "manifest",
                    "-o", tmp_path / "a.man", expect=1)
    assert "nothing to export" in done.stderr and not list(tmp_path.iterdir())


def test_export_that_could_not_be_read_back_needs_a_folder(etwmeter, tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "out").mkdir()
    events = "".join(f'<event value="{id}" message="$(string.m)"/>' for id in range(1100))
    for n in 1, 2:
        (tmp_path / f"in/{n}.man").write_text(
            f'<m><events><provider name="../P{n}" guid="{uuid.UUID(int=n)}"><events>{events}'
            f'</events></provider></events><stringTable><string id="m" value="{"x" * 8000}"/>'
            '</stringTable></m>')
    source = ["--manifest", tmp_path / "in"]
    done = etwmeter("providers", *source, "--format", "manifest", "-o", tmp_path / "a.man",
                    expect=2)
    assert "folder" in done.stderr and not (tmp_path / "a.man").exists()
    etwmeter("providers", *source, "--format", "manifest", "-o", tmp_path / "out")
    assert names(etwmeter, "--manifest", tmp_path / "out") == ["../P1", "../P2"]


def test_output_may_not_be_a_trace_that_is_read(etwmeter, demo_trace, tmp_path):
    (tmp_path / "trace").write_bytes(demo_trace.read_bytes())
    done = etwmeter("providers", "--trace", "trace", "-o", "trace", cwd=tmp_path, expect=2)
    assert "is an input" in done.stderr


def test_host_is_described_and_its_export_decodes_on_linux(etwmeter, host, shared, trace, tmp_path):
    with_maps = tmp_path / "process.man"
    tree = ElementTree.parse(shared / "manifests/microsoft/tx/SystemEvents.man")
    for parent in tree.findall(".//{*}provider/.."):
        parent[:] = [each for each in parent if each.get("name") == PROCESS]
    tree.write(with_maps)
    host.install(manifest=with_maps)
    host.install(manifest=manifest_of(shared, HTTP))
    host.install("Contoso Classic", str(uuid.UUID(int=1)), mof=True)
    assert {PROCESS, "Contoso Classic", "kernel/Process"} <= set(names(host.run))

    [installed] = providers(host.run, PROCESS)
    [original] = providers(etwmeter, "--manifest", with_maps, PROCESS)
    assert installed["maps"] and installed["events"][0]["source"] == "host"
    assert (installed["keywords"], installed["maps"]) == (original["keywords"], original["maps"])
    for ours, theirs in zip(installed["events"], original["events"], strict=True):
        if theirs["source"] == "built-in":
            continue
        assert ours["fields"] == (theirs["fields"] or [])
        assert (ours["message"] or "") == (theirs["message"] or "").rstrip()

    host.run("providers", "--format", "manifest", "-o", "host.man", cwd=tmp_path)
    [exported] = providers(etwmeter, "--manifest", tmp_path / "host.man", PROCESS)
    assert without_sources(exported) == without_sources(installed)

    def fields(*flags):
        done = etwmeter("dump", "--format", "json", *flags, trace("httpsys-server-win7"))
        return [json.loads(line)["fields"] for line in done.stdout.splitlines()]

    decoded = fields("--manifest", tmp_path / "host.man")
    assert decoded == fields("--manifest", manifest_of(shared, HTTP)) != fields()


def test_host_is_asked_only_without_another_source(host):
    assert names(host.run, "--manifest", FORMAT_1) == ["Contoso-Shop"]
    assert not [call for call in host.calls() if call["function"].startswith("Tdh")]
    host.fail("TdhEnumerateProviders", 5)
    assert "error 5" in host.run("providers", expect=1).stderr
