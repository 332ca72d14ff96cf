"""The built-in packs against what other readers found in real traces, and their reference."""

import json
import re
import runpy
from collections import Counter

import pytest
import yaml

from backends import collector
from exposition import replay
from otlp_json import attributes
from processes import ROOT

REFERENCE = runpy.run_path(str(ROOT / "scripts/metrics_reference.py"))
ALWAYS = {"process", "disk", "dns", "memory", "host", "services", "smb", "tls"}
BY_ROLE = {"httpsys", "dotnet", "net", "httpclient", "images"}
PACKS = ALWAYS | BY_ROLE | {"file", "registry", "sched", "interrupts", "profile"}
EVERYTHING = "--pack", "all", "--set", "net.bytes=true", "--set", "disk.totals=true"

WIN7, WIN8 = "kernel-clr-win7", "kernel-clr-compressed-win8"
EXE = "process_executable_name"
GENERATION = "dotnet_gc_heap_generation"
DISK = "windows_disk_operation_duration_seconds"
HTTP = "http_server_request_duration_seconds"
LOSSES = {"no_schema", "schema_mismatch", "malformed", "invalid_value", "no_memory"}


def source_of(pack):
    return yaml.safe_load((ROOT / f"config/packs/{pack}.yaml").read_bytes())


def number(text):
    return int(text, 16) if text.startswith("0x") else float(text.replace(",", ""))


def by_name(counts):
    names = Counter()
    for path, count in counts.items():
        names[path.rsplit("\\", 1)[-1].lower()] += count
    return dict(names)


@pytest.fixture(scope="module")
def page_of(etwmeter, trace):
    """page_of(name): what all packs make of a real trace."""
    pages = {}

    def find(name):
        if name not in pages:
            pages[name] = replay(etwmeter, *EVERYTHING, trace(name))
        return pages[name]

    return find


@pytest.fixture(scope="module")
def baseline(shared):
    """baseline(name, event): the first five such events, as TraceEvent printed them on Windows."""

    def find(name, event):
        text = (shared / "etl" / f"{name}.baseline.txt").read_text(encoding="utf-8-sig")
        lines = re.findall(rf"^EVENT ([\d,.]+): [^/]+/{event} (.*)", text, re.M)
        assert lines
        return [dict(re.findall(r"(\w+)=([^;]*);", fields), ms=number(ms)) for ms, fields in lines]

    return find


def test_the_packs_pass_their_own_tests(etwmeter):
    assert {path.stem for path in ROOT.glob("config/packs/*.yaml")} == PACKS
    etwmeter("test")


@pytest.mark.parametrize("pack", sorted(PACKS))
def test_a_wrong_expectation_fails(etwmeter, tmp_path, pack):
    text = (ROOT / f"config/packs/{pack}.yaml").read_text(encoding="utf-8")
    path = tmp_path / "copy.yaml"
    path.write_text(text, encoding="utf-8")
    etwmeter("test", "--pack", path)
    wrong = re.sub(r"(?m)^( +- [a-z]\S+) [\d.]+$", r"\1 31337", text, count=1)
    path.write_text(wrong, encoding="utf-8")
    assert "31337" in etwmeter("test", "--pack", path, expect=1).stdout


def test_a_replay_leaves_out_the_diagnostic_packs(etwmeter, demo_trace):
    assert set(replay(etwmeter, demo_trace).by("pack", "etwmeter_pack_up")) == ALWAYS | BY_ROLE


def test_the_example_configuration_has_the_always_on_packs():
    assert set(yaml.safe_load((ROOT / "config/etwmeter.yaml").read_bytes())["packs"]) == ALWAYS
    assert {pack for pack in PACKS if source_of(pack)["tier"] == "always"} == ALWAYS


@pytest.mark.parametrize("pack", sorted(PACKS))
def test_private_fields_are_not_read(pack):
    rules = json.dumps({key: value for key, value in source_of(pack).items() if key != "tests"})
    private = "CommandLine|ExceptionMessage|Headers|CapturedData|ObjectName|Referrer|QueryResults"
    assert re.findall(private, rules) == []
    whole_urls = re.sub(r"url_(path|host|port)\(\w+\)|part\(Url, ':', 0\)", "", rules)
    assert re.findall(r"\b(?:Url|URI)\b", whole_urls) == []


def test_the_reference_is_up_to_date():
    page = REFERENCE["PAGE"].read_text(encoding="utf-8")
    assert page == REFERENCE["updated"](page), "run scripts/metrics_reference.py"


def test_the_reference_knows_which_packs_real_traces_feed(page_of, shared):
    fed = set()
    for path in shared.glob("etl/*.expected.json"):
        page = page_of(path.name.removesuffix(".expected.json"))
        fed |= {pack for pack, n in page.by("pack", "etwmeter_spans_ended_total").items() if n}
        fed |= {name for (name, _), value in page.of_packs().items() if value}
    packs = set()
    for pack in PACKS:
        prefixes = tuple(entry[kind].replace(".", "_") for entry in source_of(pack)["metrics"]
                         for kind in REFERENCE["TYPES"] if kind in entry)
        if pack in fed or any(name.startswith(prefixes) for name in fed):
            packs.add(pack)
    assert packs == set(REFERENCE["VOUCHED"])


def test_aggregates_of_a_real_trace(page_of, expected, trace_name):
    """A figure that the trace's file does not list has to be zero."""
    facts = expected(trace_name)
    known = {row["name"]: row["value"] for row in facts["aggregates"]}
    page = page_of(trace_name)

    def figure(name, part):
        return known.get(name, {}).get(part, 0)

    def events(provider, *ids):
        return sum(row["count"] for row in facts["per_event"]["counts"]
                   if row["provider"].startswith(provider)
                   and (row["opcode"] if row["id"] is None else row["id"]) in ids)

    assert not set(page.by("reason", "etwmeter_rule_skipped_total")) & LOSSES

    starts = known.get("process_starts_by_image", known.get("manifest_process_starts_by_image", {}))
    assert page.by(EXE, "windows_process_starts_total") == by_name(starts)

    for direction in "read", "write":
        wanted = figure(f"disk_{direction}", "bytes"), figure(f"disk_{direction}", "events")
        assert wanted == (page.sum("process_disk_io_bytes_total", disk_io_direction=direction),
                          page.sum(f"{DISK}_count", windows_disk_operation=direction))
        assert wanted == (page.sum("system_disk_io_bytes_total", disk_io_direction=direction),
                          page.sum("system_disk_operations_total", disk_io_direction=direction))
    assert page.sum(f"{DISK}_count", windows_disk_operation="flush") == events("3d6fa8d4", 14)

    assert page.sum("process_paging_faults_total") == figure("hard_fault", "events")
    assert page.sum("windows_paging_fault_duration_seconds_count") == figure("hard_fault", "events")

    for transport in "tcp", "udp":
        for name, direction in ("send", "transmit"), ("recv", "receive"):
            assert figure(f"{transport}_{name}", "bytes") == page.sum(
                "process_network_io_bytes_total", network_transport=transport,
                network_io_direction=direction)
    assert page.sum("windows_tcp_connections_total", windows_tcp_direction="inbound") == (
        events("9a280ac0", 15, 31) or events("7dd42a49", 15, 31))

    assert page.by(GENERATION, "dotnet_gc_collections_total") == {
        f"gen{depth}": count for depth, count in (figure("gc", "by_generation") or {}).items()}
    assert page.sum("etwmeter_spans_ended_total", span="suspension", outcome="stopped") == figure(
        "runtime_suspensions", "pairs")
    assert page.sum("dotnet_exceptions_total") == events("e13c0d23", 80)

    assert page.by("http_response_status_code", f"{HTTP}_count") == known.get(
        "http_responses_by_status", {})
    assert page.sum(f"{HTTP}_sum") == pytest.approx(
        figure("http_request_duration", "sum_100ns") / 1e7, rel=0, abs=1e-9)

    assert page.sum("windows_image_loads_total") == (
        figure("image_loads", "events") or events("22fb2cd6", 5))

    samples = "windows_cpu_samples_total"
    assert page.sum(samples) == figure("cpu_samples", "events")
    assert page.sum(samples, **{EXE: "idle"}) == figure("cpu_samples", "thread_id_zero")

    assert page.sum("etwmeter_spans_ended_total", pack="file") == events("edd08927", 12, 15, 16)

    cpus = facts["header"]["cpu_count"] if events("01853a65", 10) else 0
    assert page.sum("system_cpu_logical_count") == cpus
    assert page.sum("windows_disk_info") == events("01853a65", 11)
    assert page.sum("windows_volume_info") == events("01853a65", 12)


@pytest.mark.parametrize("name", [WIN7, WIN8])
@pytest.mark.parametrize("pack, event, identity", [
    ("disk", "DiskIO/Read", ["ByteOffset", "Irp"]),
    ("disk", "DiskIO/Write", ["ByteOffset", "Irp"]),
    ("memory", "Memory/HardFault", ["ReadOffset", "VirtualAddress"]),
])
def test_single_operations(etwmeter, trace, baseline, tmp_path, name, pack, event, identity):
    """The pack is narrowed to the events of the baseline. Windows 7's clock is not 10 MHz."""
    lines = baseline(name, event)
    source = source_of(pack)
    source["metrics"] = source["metrics"][:2]
    del source["tests"]
    for metric in source["metrics"]:
        metric["from"] = {"Read": "io/10", "Write": "io/11"}.get(event.split("/")[1], "fault/32")
        metric["if"] = " || ".join(
            " && ".join(f"{field} == {int(number(line[field]))}" for field in identity)
            for line in lines)
        metric["once"] = {"key": identity, "within": "1h"}
    (tmp_path / "narrow.yaml").write_text(yaml.safe_dump(source))
    page = replay(etwmeter, "--pack", tmp_path / "narrow.yaml", trace(name))

    time, amount = {"disk": (DISK, "process_disk_io_bytes_total"), "memory": (
        "windows_paging_fault_duration_seconds", "process_paging_faults_total")}[pack]
    assert page.sum(f"{time}_count") == len(lines)
    assert page.sum(f"{time}_sum") * 1000 == pytest.approx(
        sum(number(line["ElapsedTimeMSec"]) for line in lines), rel=0, abs=0.0005 * len(lines))
    owners = Counter()
    for line in lines:
        owners[line["PName"].lower()] += number(line.get("TransferSize", "1"))
    assert {exe.removesuffix(".exe"): n for exe, n in page.by(EXE, amount).items()} == owners


@pytest.mark.parametrize("name, exe", [(WIN7, "test.exe"), (WIN8, "Test.x64.exe")])
def test_lifetime(page_of, baseline, name, exe):
    start, stop = [line["ms"] for event in ("Process/Start", "Process/Stop")
                   for line in baseline(name, event) if line["ImageFileName"] == exe]
    # On Windows 8 the manifest provider comes first, whose times step with the 15.6 ms clock.
    assert page_of(name).by(EXE, "windows_process_lifetime_seconds_sum") == {
        exe.lower(): pytest.approx((stop - start) / 1000, abs=0.016 if name == WIN8 else 2e-6)}


@pytest.mark.parametrize("name", [WIN7, WIN8])
def test_inventory(page_of, baseline, name):
    page = page_of(name)
    [cpu], [disk], [volume] = (baseline(name, f"SystemConfig/{event}")
                               for event in ("CPU", "PhyDisk", "LogDisk"))
    assert page.sum("system_memory_limit_bytes") == number(cpu["MemSize"]) * 2**20
    [model] = page.by("windows_disk_model", "windows_disk_info", system_device=disk["DiskNumber"])
    assert model.startswith(disk["Manufacturer"].removesuffix("..."))
    assert page.rows("windows_volume_info") == [({
        "system_device": volume["DiskNumber"],
        "system_filesystem_mountpoint": volume["DriveLetterString"],
        "system_filesystem_type": volume["FileSystem"].lower(),
    }, 1)]


def test_accepts_belong_to_the_listener(page_of, baseline):
    assert page_of(WIN7).by(EXE, "windows_tcp_connections_total") == Counter(
        line["PName"].lower() + ".exe" for line in baseline(WIN7, "TcpIp/AcceptIPV6"))


def test_heap_after_the_last_collection(page_of, baseline):
    last = baseline("clr-gc-small", "GC/HeapStats")[-1]
    assert page_of("clr-gc-small").by(GENERATION, "dotnet_gc_last_collection_heap_size_bytes") == {
        name: number(last[f"GenerationSize{index}"])
        for index, name in enumerate(["gen0", "gen1", "gen2", "loh", "poh"])}


@pytest.mark.parametrize("name, pauses, seconds", [
    (WIN8, 264, 0.039848), ("clr-gc-desktop-win11", 749, 4.386222),
])
def test_only_the_collectors_suspensions_are_pauses(page_of, name, pauses, seconds):
    page = page_of(name)
    assert page.sum("windows_dotnet_gc_pause_duration_seconds_count") == pauses
    assert round(page.sum("windows_dotnet_gc_pause_duration_seconds_sum"), 6) == seconds
    assert round(page.sum("dotnet_gc_pause_time_seconds_total"), 6) == seconds
    assert all(exe.endswith(".exe") for exe in page.by(EXE, "dotnet_gc_collections_total"))


def test_http_server(etwmeter, trace, page_of):
    page = page_of("httpsys-server-win7")
    labels = {"http_request_method": "GET", "url_scheme": "http", "iis_app_pool": "DefaultAppPool"}
    assert page.sum(f"{HTTP}_count", **labels) == 291
    # The fastest request took 153 us and the slowest 882.
    buckets = page.by("le", f"{HTTP}_bucket")
    assert (buckets["0.0001220703125"], buckets["0.0009765625"]) == (0, 291)

    with collector() as receiver:
        etwmeter("replay", "--set", "httpsys.slow=0s", "--set", "httpsys.trace_rate=1000",
                 "--otlp", receiver.endpoint, trace("httpsys-server-win7"))
    assert Counter(attributes(span)["url.path"] for span in receiver.spans()) == {
        "/helloworld.htm": 283, "/windir.txt": 8}
