"""`dump` against what Windows and TraceEvent made of the same traces."""

import ipaddress
import json
import lzma
import re
import struct
from collections import Counter, defaultdict
from itertools import groupby
from xml.etree import ElementTree

import pytest

from dumped import EVENT, elements, manifest_flags, number, records, ticks


@pytest.fixture(scope="module")
def twin(shared):
    text = lzma.decompress((shared / "etl/httpsys-server-win7.evtx.xml.xz").read_bytes()).decode()
    events = list(ElementTree.fromstring(f"<Events>{text}</Events>"))
    assert len(events) == 2041
    return events


@pytest.fixture(params=["microsoft/tx/HTTP_Server.man", "win11-26100"])
def http(request, shared, trace):
    return [trace("httpsys-server-win7"), "--manifest", shared / "manifests" / request.param]


@pytest.fixture
def manifests(shared):
    return manifest_flags(shared)


def system(event):
    """The texts and attributes under System, with numbers and GUIDs in one spelling."""
    facts = {}
    for element in event.find(EVENT + "System"):
        facts[element.tag.removeprefix(EVENT)] = element.text
        facts.update(element.attrib)
    facts = {key: value.lower().strip("{}") if value[0] == "{" else value
             for key, value in facts.items() if value}
    # Importing into an event log adds these two; the trace has neither.
    return {"ActivityID": "00000000-0000-0000-0000-000000000000",
            **{key: facts[key] for key in facts.keys() - {"EventRecordID", "Computer"}}}


def event_data(event):
    return [(data.get("Name"), data.text or "") for data in event.find(EVENT + "EventData")]


def twin_fields(event):
    if event.find(EVENT + "EventData") is None:
        payload = bytes.fromhex(event.findtext(f"{EVENT}ProcessingErrorData/{EVENT}EventPayload"))
        request, verb = struct.unpack_from("<QI", payload)
        return [("RequestObj", request), ("HttpVerb", verb), ("Url", payload[12:].decode("utf-16"))]
    return [(name, socket_address(text) if name.endswith("Addr") else plain(text))
            for name, text in event_data(event)]


def socket_address(digits):
    data = bytes.fromhex(digits)
    assert data[0] == 23
    return ipaddress.IPv6Address(data[8:24]), int.from_bytes(data[2:4], "big")


def plain(value):
    if isinstance(value, str) and (match := re.fullmatch(r"\[(.+)\]:(\d+)", value)):
        return ipaddress.IPv6Address(match[1]), int(match[2])
    return number(value) if re.fullmatch(r"\d+|0x[0-9a-fA-F]+", str(value)) else value


def test_json_agrees_with_the_event_log(etwmeter, http, twin):
    header, *ours = records(etwmeter, *http)
    assert header["provider"] == "kernel/EventTrace"
    for record, event in zip(ours, twin, strict=True):
        facts = system(event)
        assert [(name, plain(value)) for name, value in record["fields"].items()] \
            == twin_fields(event)
        assert "raw" not in record
        assert record["time"] == facts["SystemTime"].replace("00Z", "Z")
        assert record.get("activity", "00000000-0000-0000-0000-000000000000") == facts["ActivityID"]
        assert record.get("related") == facts.get("RelatedActivityID")
        for key, name in {"provider": "Name", "provider_guid": "Guid", "id": "EventID",
                          "version": "Version", "opcode": "Opcode", "level": "Level",
                          "keywords": "Keywords", "pid": "ProcessID", "tid": "ThreadID",
                          "cpu": "ProcessorID"}.items():
            assert str(record[key]) == facts[name]


def test_xml_agrees_with_the_event_log(etwmeter, http, twin):
    for ours, event in zip(elements(etwmeter, *http)[1:], twin, strict=True):
        assert system(ours) == system(event)
        assert [(name, plain(text)) for name, text in event_data(ours)] == twin_fields(event)


# Baselines

# (event, field): why TraceEvent's figure is not the one in the payload.
EXCEPTIONS = {
    ("ImageID", "processid"): "it gives 0 even where the same line's PID and the image's are 4",
    ("Create", "createoptions"): "it moves the top byte to a field of its own, CreateDisposition",
    ("SystemConfig/IRQ", "irqnum"): "it gives 0 for each device, as IRQGroup before it is",
}

LINE = re.compile(r"EVENT ([\d,.]+): (.+?) PID=.*?; ProceNum=(\d+); DataLen=([\d,]+); (.*)")
INTEGER = re.compile(r"-?\d+|0x[0-9a-f]+")


def integers(pairs):
    texts = ((name.lower(), str(value).replace(",", "")) for name, value in pairs)
    return {name: int(text, 16 if "x" in text else 10)
            for name, text in texts if INTEGER.fullmatch(text)}


def same_bits(ours, theirs):
    """TraceEvent reads most unsigned numbers as signed."""
    return ours == theirs or (theirs < 0 and ours - theirs in (2**16, 2**32, 2**64))


def compare(theirs, record):
    ours = integers(record["fields"].items())
    common = ours.keys() & theirs.keys()
    return common, {name: (ours[name], theirs[name]) for name in common
                    if not same_bits(ours[name], theirs[name])}


@pytest.mark.parametrize("name, lines", [
    ("clr-gc-small", 52), ("clr-rundown", 25), ("kernel-clr-compressed-win8", 480),
    ("kernel-clr-win7", 495), ("tracelogging-primitive-types", 6),
])
def test_baseline(etwmeter, shared, trace, manifests, name, lines):
    text = (shared / "etl" / f"{name}.baseline.txt").read_text(encoding="utf-8-sig")
    wanted = [LINE.match(line) for line in text.split("\n") if line.startswith("EVENT ")]
    args = [trace(name), *manifests]
    ours = etwmeter("dump", "--format", "json", *args).stdout.splitlines()
    table = etwmeter("dump", "--format", "csv", *args).stdout.splitlines()[1:]
    start = ticks(table[0])
    by_place = defaultdict(list)
    for record, row in zip(ours, table, strict=True):
        cpu, size = row.split(",", 13)[11:13]  # Only CSV has the length.
        by_place[f"{(ticks(row) - start) // 10} {cpu} {size}"].append(record)

    differences, compared = {}, 0
    for line in wanted:
        microsecond = int(re.sub("[,.]", "", line[1]))
        theirs = integers(re.findall(r"(\w+)=([^;]*);", line[5]))
        outcomes = [compare(theirs, json.loads(record))
                    for rounded in (microsecond - 1, microsecond)
                    for record in by_place[f"{rounded} {line[3]} {line[4].replace(',', '')}"]]
        assert outcomes, line[0]
        common, different = max(outcomes, key=lambda each: (len(each[0]), -len(each[1])))
        compared += len(common)
        differences.update({(line[2].split("/", 1)[1], field): pair
                            for field, pair in different.items()})
    print(f"{name}: {len(wanted)} lines, {compared} integer fields")
    assert {key: pair for key, pair in differences.items() if key not in EXCEPTIONS} == {}
    assert len(wanted) == lines and compared > 2 * lines


# The merge

def names(provider, prefix, **numbers):
    return {(provider, value): prefix + name.replace("__", "/") for name, value in numbers.items()}


# By the start of the provider's GUID, and the id or else the opcode.
TRACE_EVENT_NAMES = {
    ("68fdd900", 0): "EventTrace",
    **names("68fdd900", "EventTrace/", Extension=5, RundownComplete=8, EndExtension=32),
    **names("01853a65", "SystemConfig/", CPU=10, PhyDisk=11, LogDisk=12, NIC=13, Services=15,
            Power=16, IRQ=21, PnP=22, IDEChannel=23, Platform=25, DPI=28, CodeIntegrity=29,
            TelemetryConfiguration=30, DeviceFamily=33, FlightIds=34, Processors=35,
            VirtualizationConfigInfo=36, BootConfigInfo=37),
    **names("2cb15d1d", "Image/", Unload=2, DCStart=3, DCStop=4, Load=10, KernelBase=33,
            HypercallPage=34),
    **names("3d6fa8d0", "Process/", Start=1, Stop=2, DCStart=3, DCStop=4, Terminate=11, Defunct=39),
    **names("9b79ee91", "SysConfig/", BuildInfo=32, SystemPaths=33, UnknownVolume=34,
            VolumeMapping=35),
    ("9b79ee91", 37): "SysConfig/Opcode(37)",
    ("b3e675d7", 0): "ImageID",
    ("b3e675d7", 32): "ImageID/None",
    **names("b3e675d7", "ImageID/", DbgID_RSDS=36, DbgID_ILRSDS=37, DbgPPDB=38, DbgDeterm=40,
            FileVersion=64),
    **names("bbccf6c1", "MetaData/", EventInfo=32, EventMapInfo=33),
    **names("2e5dba47", "", TaskScheduled__Send=7, TaskExecute__Start=8, TaskExecute__Stop=9,
            ManifestData=65534),
    **names("adb401e1", "", Message=21, NewDiagnosticListener=22, Activity1Start__Start=23,
            Activity2Start__Start=24, Activity2Stop__Stop=25, Activity1Stop__Stop=26),
    **names("e13c0d23", "Method/", LoadVerbose=143, UnloadVerbose=144, JittingStarted=145),
    **names("e13c0d23", "Loader/", DomainModuleLoad=151, ModuleLoad=152, ModuleUnload=153,
            AssemblyLoad=154, AssemblyUnload=155, AppDomainLoad=156, AppDomainUnload=157),
    ("e13c0d23", 187): "Runtime/Start",
    ("6f669bfa", 2): "EventID(2)",
    **{("9e5f9046", id): f"EventID({id})" for id in (1, 2, 5)},
}


def test_files_merge_in_the_order_of_windows(etwmeter, shared, trace):
    packed = (shared / "etl/multi.event-order.txt.xz").read_bytes()
    theirs = lzma.decompress(packed).decode().split()
    paths = [trace(f"multi-{part}") for part in ("kernel", "user", "injected", "imageid")]
    keys = [(record["time"], (record["provider_guid"][:8],
                              record["opcode"] if record["id"] is None else record["id"]))
            for record in records(etwmeter, *paths)]
    keys = [(time, key) for time, key in keys if key != ("e13c0d23", 190)]

    assert len(keys) == len(theirs) == 95506
    assert [time for time, _ in keys] == sorted(time for time, _ in keys)
    at = 0
    for time, group in groupby(keys, key=lambda pair: pair[0]):
        ours = Counter(TRACE_EVENT_NAMES[key] for _, key in group)
        assert ours == Counter(theirs[at:at + ours.total()]), f"at {time}, line {at + 1}"
        at += ours.total()
