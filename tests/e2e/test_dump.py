"""`dump`: its formats on hostile text, extended data, filters, pipes, damage and live sessions."""

import json
import struct
import subprocess

import pytest

from dumped import EVENT, elements, parse_lines, records, rows
from etwsim_events import guid_bytes, guid_text, hash_name, kernel_event, make_event, tracelogging
from processes import environment

GUID = "01234567-89ab-cdef-0123-456789abcdef"
KERNEL = 0xFFFFF80000000000
HOSTILE = "=cmd|' /C calc'!A0\",\r\n\t\x1b[2J\x7f\x85\u2028\u202e\uffff</Data>&]]>\\;=1+1 é😀"
VISIBLE = ("=cmd|' /C calc'!A0\",\\r\\n\\t\\u001b[2J\\u007f\\u0085\\u2028\\u202e\uffff</Data>&]]>\\"
           ";=1+1 é😀")


@pytest.fixture
def hostile(made):
    return made(tracelogging(HOSTILE, HOSTILE, {HOSTILE: HOSTILE, "lone": "\ud800"}))


def test_hostile_text_in_json(etwmeter, hostile):
    _, record = records(etwmeter, hostile)
    assert record["provider"] == record["name"] == HOSTILE
    assert record["fields"] == {HOSTILE: HOSTILE, "lone": "\ufffd"}


def test_hostile_text_in_text(etwmeter, hostile):
    *_, line = lines = etwmeter("dump", hostile).stdout.splitlines()
    quoted = VISIBLE.replace('"', '""')
    assert len(lines) == 3
    assert line == (f"2024-01-01T00:00:01.0000000Z   0   1000   1004  {VISIBLE} {VISIBLE}  "
                    f'{VISIBLE}="{quoted}" lone="\ufffd"')


def test_hostile_text_in_xml(etwmeter, hostile):
    _, event = elements(etwmeter, hostile)
    wanted = VISIBLE.replace("\\r\\n\\t", "\r\n\t").replace("\uffff", "\\uffff")
    data = event.find(f"{EVENT}EventData/{EVENT}Data")
    assert data.get("Name") == data.text == wanted
    assert event.find(f"{EVENT}System/{EVENT}Provider").get("Name") == wanted


def test_hostile_text_in_csv(etwmeter, hostile):
    _, row = rows(etwmeter, hostile)
    assert row["provider"] == row["name"] == "'" + VISIBLE.replace(";=", ";'=")
    guarded = HOSTILE.replace(";=", ";'=")
    assert json.loads(row["fields"]) == {guarded: guarded, "lone": "\ufffd"}


def test_csv_guards_every_start_of_a_formula_and_cuts_long_cells(etwmeter, made, tmp_path):
    names = ["+1", "-1", "@SUM(A1)", "  =1", "a-b"]
    path = made(*(tracelogging("P", name, {}) for name in names),
                tracelogging("P", "long", {"text": 'é"' * 15000}))
    *short, long = rows(etwmeter, path)[1:]
    assert [row["name"] for row in short] == ["'+1", "'-1", "'@SUM(A1)", "  '=1", "a-b"]
    assert 10000 < len(long["fields"]) < 32767 and long["raw"] == ""

    done = etwmeter("dump", path, "--format", "csv", "-o", tmp_path / "out.csv")
    assert "1 cells were cut" in done.stderr
    assert (tmp_path / "out.csv").read_bytes().startswith(b"\xef\xbb\xbftime,")


def test_csv_reads_back_as_the_json(etwmeter, trace):
    path = trace("multi-user")
    for row, record in zip(rows(etwmeter, path), records(etwmeter, path), strict=True):
        assert row["stack"].split() == record.pop("stack", [])
        assert row["raw"][2:] == record.pop("raw", "")[:31998]
        if len(row["fields"]) < 25000 and ";" not in row["fields"]:
            assert json.loads(row["fields"]) == record["fields"]
        for key in record.keys() - {"fields", "message", "extended"}:
            assert row[key] == ("" if record[key] is None else str(record[key]))


def test_numbers_are_never_rounded(etwmeter, made):
    values = {"a": 2**53 - 1, "b": 2**53, "c": -2**53 + 1, "d": -2**63, "e": (10, b"\xff" * 8),
              "f": (12, struct.pack("<d", 0.1)), "g": (12, struct.pack("<d", float("nan")))}
    assert records(etwmeter, made(tracelogging("P", "E", values)))[1]["fields"] == {
        "a": 2**53 - 1, "b": str(2**53), "c": -2**53 + 1, "d": str(-2**63), "e": str(2**64 - 1),
        "f": 0.1, "g": "NaN"}


def test_fields_of_one_name_are_all_kept(etwmeter, made):
    event = tracelogging("P", "E", {"a": 1, "b": 2})
    items = tuple((kind, data.replace(b"b\0", b"a\0")) for kind, data in event.extended)
    _, record = records(etwmeter, made(event._replace(extended=items)))
    assert record["fields"] == {"a": 1, "a#2": 2}


def test_undecodable_events_are_shown_and_counted(etwmeter, made):
    path = made(make_event(GUID, 7, b"\x01\xab"),
                tracelogging("P", "E", {"good": 5, "cut": (9, b"\x01\xcd")}),
                tracelogging("P", "E", {"good": 6}))
    done = etwmeter("dump", "--format", "json", path)
    _, *shown = parse_lines(done.stdout)
    assert [(each["id"], each["fields"], each.get("raw")) for each in shown] \
        == [(7, {}, "01ab"), (0, {"good": 5}, "01cd"), (0, {"good": 6}, None)]
    assert "2 of 4 events could not be decoded" in done.stderr and done.stderr.count("\n") == 1

    _, unknown, cut, _ = elements(etwmeter, path)
    assert unknown.findtext(f"{EVENT}ProcessingErrorData/{EVENT}EventPayload") == "01AB"
    assert [each.text for each in cut.find(EVENT + "EventData")] == ["5", "01CD"]


@pytest.mark.parametrize("format", ["text", "json", "csv", "xml"])
def test_event_too_large_to_print_is_shown_raw(etwmeter, made, format):
    """An array of 60,000 structs, whose one byte has a name of 3,000 characters when escaped."""
    metadata = b"\0E\0list\0\xd8\x01" + b"\x01" * 500 + b"\0\x04"
    huge = make_event(GUID, 0, struct.pack("<H", 60000) + bytes(60000),
                      extended={11: struct.pack("<H", len(metadata) + 2) + metadata})
    done = etwmeter("dump", "--format", format, made(huge, tracelogging("P", "Next", {})))
    assert "1 of 3 events could not be decoded" in done.stderr
    assert "60ea0000" in done.stdout.lower() and "Next" in done.stdout


def test_extended_data(etwmeter, made):
    guid = guid_bytes(GUID)
    traits = b"P\0" + b"\x04\0\x07\0" + b"\x13\0\x01" + guid
    items = {
        99: b"unknown", 1: guid, 2: bytes([1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0]),
        3: struct.pack("<I", 2), 4: struct.pack("<II", 3, 4) + guid,
        5: struct.pack("<QII", 0, 0x10, 0x20), 7: struct.pack("<Q", 5),
        8: struct.pack("<QQ", 6, 7), 9: b"\x0a\x0b", 10: struct.pack("<Q", 0xC),
        12: struct.pack("<H", len(traits) + 2) + traits, 13: struct.pack("<Q", 0xD), 14: guid,
        15: struct.pack("<q", -8), 16: GUID.upper().encode(),
    }
    path = made(tracelogging("P", "E", {"n": 1}, extended=items),
                make_event(GUID, extended={17: struct.pack("<QII", 0, 0xE, 0xFF)}),
                make_event(GUID, extended={18: struct.pack("<QQ", 0, KERNEL)}),
                kernel_event("StackWalk", 36, struct.pack("<QQ", KERNEL, 0x30)),
                make_event(GUID, extended={kind: b"\1" for kind in range(1, 19)
                                           if kind not in (8, 9, 11)}))
    done = etwmeter("dump", "--format", "json", path)
    _, full, narrow, key, _, short = parse_lines(done.stdout)
    assert (full["related"], full["stack"], full["fields"]) == (GUID, ["0x10", "0x20"], {"n": 1})
    assert full["extended"] == {
        "sid": "S-1-5-18", "session_id": 2, "instance_id": 3, "parent_instance_id": 4,
        "parent_guid": GUID, "pebs_index": 5, "pmc_counters": [6, 7], "psm_key": "0a0b",
        "event_key": "0xc", "provider_group": GUID, "process_start_key": "0xd",
        "control_guid": GUID, "qpc_delta": -8, "container_id": GUID}
    assert narrow["extended"] == {"stack_key": "0xe"} and "stack" not in narrow
    assert "1 halves had a key with no definition" in done.stderr
    assert (key["extended"], key["stack"]) == ({"stack_key": hex(KERNEL)}, ["0x30"])
    assert not short.keys() & {"extended", "related", "stack"}

    event = elements(etwmeter, path)[1]
    assert event.find(f"{EVENT}System/{EVENT}Security").get("UserID") == "S-1-5-18"
    assert [each.text for each in event.iter("{urn:etwmeter:dump}Frame")] == ["0x10", "0x20"]
    assert ' sid="S-1-5-18" session_id=2 ' in etwmeter("dump", path).stdout


def process_start(pid, image):
    return kernel_event("Process", 1, struct.pack("<Q5I", 0, pid, 4, 1, 0, 0) + image + b"\0\0\0")


@pytest.fixture
def mixed(made):
    return made(
        process_start(7, b"Shop.exe"),                                                # 1
        tracelogging("Shop.Orders", "A", {}, pid=7)._replace(id=5),                   # 2
        make_event(GUID, 11, pid=8),                                                  # 3
        kernel_event("Thread", 1, struct.pack("<II", 7, 70) + bytes(60)),             # 4
        kernel_event("PerfInfo", 46, struct.pack("<QII", 0, 70, 1), pid=2**32 - 1),   # 5
        process_start(7, b"other.exe"),                                               # 6
        make_event(GUID, 12, pid=7),                                                  # 7
    )


@pytest.mark.parametrize("flags, seconds", [
    (["--provider", "shop.ORDERS"], [2]),
    (["--provider", "{" + GUID.upper() + "}", "--provider", "kernel/p*"], [1, 3, 5, 6, 7]),
    (["--id", "5,11-12"], [2, 3, 7]),
    (["--id", "46", "--id", "0xb"], [3, 5]),
    (["--process", "shop"], [1, 2, 4, 5]),
    (["--process", "OTHER.EXE", "--process", "8"], [3, 6, 7]),
    (["--process", "7", "--provider", GUID], [7]),
    (["--from", "2s", "--until", "3500ms"], [2, 3]),
    (["--from", "2024-01-01T00:00:05.0000001Z"], [6, 7]),
    (["--until", "2024-01-01 00:00:01"], [0, 1]),
])
def test_filters(etwmeter, mixed, flags, seconds):
    done = etwmeter("dump", "--format", "json", mixed, *flags)
    assert [int(each["time"][17:19]) for each in parse_lines(done.stdout)] == seconds
    assert "no event" not in done.stderr


@pytest.mark.parametrize("flags, hint", [
    (["--provider", "Shop.Order"], "Shop.Orders"),
    (["--id", "99"], "no event matches --id"),
    (["--process", "nobody"], "try its id"),
    (["--from", "1h"], "run from 2024-01-01T00:00:00.0000000Z to 2024-01-01T00:00:07.0000000Z"),
    (["--id", "5", "--process", "8"], "none passes them all"),
])
def test_filter_that_matches_nothing(etwmeter, mixed, flags, hint):
    done = etwmeter("dump", "--format", "json", mixed, *flags)
    assert done.stdout == "" and hint in done.stderr


@pytest.mark.parametrize("flags", [
    ["--id", "3-1"], ["--id", "65536"], ["--id", "1,"], ["--from", "5"], ["--until", "2023-02-29"],
    ["--process", "-1"], ["--from", "2s", "--until", "1s"], ["--stacks"], ["--kernel", "process"],
])
def test_wrong_flag(etwmeter, mixed, flags):
    assert flags[0] in etwmeter("dump", mixed, *flags, expect=2).stderr


def test_needs_a_file_or_windows(etwmeter):
    assert "needs a trace file" in etwmeter("dump", expect=2).stderr
    assert "Windows" in etwmeter("dump", "--kernel", "process", expect=2).stderr


def test_damage_gives_whole_xml_and_exit_code_3(etwmeter, trace, tmp_path):
    (tmp_path / "cut.etl").write_bytes(trace("httpsys-server-win7").read_bytes()[:200_000])
    assert 500 < len(elements(etwmeter, tmp_path / "cut.etl", expect=3)) < 2042


def test_full_disk_is_a_failure(etwmeter, mixed):
    assert "write /dev/full" in etwmeter("dump", mixed, "-o", "/dev/full", expect=1).stderr


@pytest.mark.parametrize("format", ["text", "json", "csv", "xml"])
def test_closed_pipe_ends_it_quietly(etwmeter, trace, tmp_path, format):
    """Had it read on, it would have come to the damage near the end."""
    data = bytearray(trace("kernel-clr-win7").read_bytes())
    data[-65536 + 72:-65536 + 80] = bytes(8)
    (tmp_path / "big.etl").write_bytes(data)
    command = [etwmeter.path, "dump", tmp_path / "big.etl", "--format", format]
    etwmeter(*command[1:], "--id", "9999", expect=3)
    with subprocess.Popen(command, env=environment(), stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE) as process:
        assert process.stdout.readline()
        process.stdout.close()
        assert process.stderr.read() == b"" and process.wait(60) == 0


def test_windows_build_prints_the_same(etwmeter, etwmeter_exe, trace):
    args = ["dump", "--format", "json", trace("multi-user")]
    assert etwmeter_exe(*args).stdout.splitlines() == etwmeter(*args).stdout.splitlines()


def test_live(host):
    dump = host.start("dump", "--provider", "Shop.Orders", "--kernel", "process", "--stacks",
                      "--format", "json")
    host.register(guid_text(hash_name("Shop.Orders")))
    host.wait_for_consumers(2)
    dump.wait_until(lambda: host.calls("EnableTraceEx2"), "the provider to be enabled")
    host.emit(tracelogging("Shop.Orders", "Placed", {"item": "tea"}, stack=[0x10, 0x20]))
    stamp = host.emit(process_start(7, b"Shop.exe"))
    host.emit(kernel_event("StackWalk", 32, struct.pack("<qIIQQ", stamp, 1000, 1004, KERNEL, 0x30)))
    host.flush()
    dump.wait_until(lambda: '"kernel/StackWalk"' in dump.stdout, "the events")
    dump.stop()

    by_name = {each["name"]: each for each in parse_lines(dump.stdout)}
    assert by_name["Placed"]["fields"] == {"item": "tea"}
    assert by_name["Placed"]["stack"] == ["0x10", "0x20"]
    assert by_name["Start"]["fields"]["ImageFileName"] == "Shop.exe"
    assert by_name["Start"]["stack"] == [hex(KERNEL), "0x30"]
    assert host.sessions() == {}
