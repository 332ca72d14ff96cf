"""The simulator refuses what it claims to refuse, and delivers only what was enabled."""

import collections
import itertools
import struct

import pytest

from etwsim import kernel_event, tracelogging, wide
from etwsim_probe import FLUSH, QUERY, REAL_TIME, STOP, SYSTEM, UPDATE, Probe, guid
from processes import wait_until

APP = "11111111-2222-3333-4444-555555555555"
OTHER = "99999999-2222-3333-4444-555555555555"
KERNEL_LOGGER = "9e814aad-3204-11d2-9a82-006008a86939"
HTTP = "dd5ef90a-6398-47a4-ad34-4dcecdef795f"
PROCESS = "3d6fa8d0-fe05-11d0-9dda-00c04fd7ba7c"
PAGE_FAULT = "3d6fa8d3-fe05-11d0-9dda-00c04fd7ba7c"
NOTICE = "6a399ae0-4bc6-4de9-870b-3657f8947e7e"
PROFILE_PRIVILEGE = struct.pack("<IQI", 1, 11, 2)


def pids(*values):
    return 0x80000004, struct.pack(f"<{len(values)}I", *values)


def ids(*values, allow=1, kind=0x80000200):
    return kind, struct.pack(f"<BxH{len(values)}H", allow, len(values), *values)


@pytest.fixture
def launch(host, tmp_path):
    probes = []
    host.configure(header_events=False)

    def start():
        probes.append(Probe(host, tmp_path / f"probe{len(probes)}"))
        return probes[-1]

    yield start
    for each in probes:
        each.kill()


@pytest.fixture
def probe(launch):
    return launch()


def listen(host, probe, **fields):
    handle = probe.start(**fields)
    probe.consume(probe.open())
    host.wait_for_consumers()
    return handle


def assert_violation(host, text):
    [violation] = host.violations(clear=True)
    assert text in violation


def test_a_malformed_start_is_refused(host, probe):
    for fields, code, cause in [
        ({"size": 119}, 24, "BufferSize"),
        ({"size": 128}, 24, "no room"),
        ({"name_offset": 100}, 87, "offset"),
        ({"name_offset": 0}, 87, "LoggerNameOffset"),
        ({"file_offset": 4220}, 87, "offset"),
        ({"wnode_flags": 0}, 87, "TRACED_GUID"),
        ({"mode": 0}, 161, "neither"),
        ({"mode": REAL_TIME | 0x400}, 87, "mix"),
        ({"mode": REAL_TIME | 0x800}, 87, "mix"),
        ({"mode": REAL_TIME | 0x3}, 87, "mix"),
        ({"mode": REAL_TIME | 0x2}, 87, "size"),
        ({"mode": SYSTEM | 0x1000000}, 87, "mix"),
        ({"session_guid": KERNEL_LOGGER}, 87, "only together"),
    ]:
        assert probe.try_start("test", **fields) == (code, 0), fields
        assert_violation(host, cause)
    assert probe.try_start("x" * 1025)[0] == 87
    assert_violation(host, "1024")
    assert probe.call("StartTraceW", bytes(8), "test", 16) == 998
    assert_violation(host, "0x10")
    assert host.sessions() == {}


def test_misuse_that_windows_tolerates_is_a_violation(host, probe):
    probe.start("a", mode=0x100)
    assert_violation(host, "INDEPENDENT")
    system = probe.start("b", mode=SYSTEM, flags=0x80000001)
    assert_violation(host, "bits 29")
    probe.open("b", mode=0x10000100)
    assert_violation(host, "RAW_TIMESTAMP")
    assert probe.enable(system, APP) == 0
    assert_violation(host, "shares a system logger")
    assert probe.enable(probe.start("c"), APP, timeout=2**32 - 1) == 0
    assert_violation(host, "for ever")
    block = probe.block()
    assert [probe.call("ControlTraceW", 0, "a", block, QUERY) for _ in range(2)] == [0, 0]
    assert_violation(host, "earlier call")
    assert probe.call("ControlTraceW", 0, "a", block, UPDATE) == 0


def test_names_and_guids_are_unique_and_handles_are_reused(host, probe):
    handle = probe.start("test", session_guid=APP)
    assert probe.try_start("TEST")[0] == probe.try_start("other", session_guid=APP)[0] == 183
    assert probe.control("Test", STOP, size=124)[0] == 234
    assert probe.control("test", QUERY)[0] == probe.control(handle, QUERY)[0] == 4201
    assert host.foreign_session("stranger") == handle
    assert probe.control(handle, QUERY)[1]["name"] == "stranger"
    assert probe.control(handle, STOP)[0] == 0
    assert_violation(host, "stranger")


def test_slots_run_out(host, probe):
    assert [probe.try_start(f"k{n}", mode=SYSTEM)[0] for n in range(7)] == [0] * 6 + [1450]
    probe.start("NT Kernel Logger", session_guid=KERNEL_LOGGER)
    assert [probe.enable(probe.start(f"p{n}"), APP) for n in range(9)] == [0] * 8 + [1450]
    for n in range(47):
        host.foreign_session(f"f{n}", protected=n == 0)
    assert [probe.try_start(name)[0] for name in ("last", "extra")] == [0, 1450]

    blocks, count = [probe.block(file_offset=2170) for _ in range(64)], probe.put(bytes(4))
    array = struct.pack("<64Q", *blocks)
    assert [probe.call("QueryAllTracesW", array, n, count) for n in (0, 65, 2)] == [87, 87, 234]
    assert probe.number(count) == 63
    assert probe.read_block(blocks[1])["name"] == "k1"


def test_buffers_are_adjusted_silently(host, probe):
    host.configure(cpus=256, nonpaged_bytes=64 * 2**20)
    assert probe.call("GetActiveProcessorCount", 0xFFFF) == 256
    assert probe.call("GetActiveProcessorCount", 0) == 64
    assert probe.try_start("test", buffer_kb=256)[0] == 8
    _, block = probe.control(probe.start(buffer_kb=64, minimum=4, maximum=5000), QUERY)
    assert (block["minimum"], block["maximum"], block["timer"]) == (512, 1024, 1)


def test_an_update_replaces(host, probe):
    host.on("rundown", kernel_event("Process", 3))
    listen(host, probe, mode=SYSTEM, flags=0x3, timer=5, maximum=20)
    _, block = probe.control("test", UPDATE, mode=SYSTEM)
    assert (block["flags"], block["timer"], block["maximum"]) == (0, 5, 20)
    for repeats, total in [(True, 2), (False, 2)]:
        host.configure(private_rundown_repeats=repeats)
        for flags in (0, 1):
            assert probe.control("test", UPDATE, mode=SYSTEM, flags=flags)[0] == 0
        host.flush()
        assert host.delivered()[PROCESS, 3] == total
    assert probe.control("test", UPDATE, mode=SYSTEM, file_offset=2170)[0] == 161
    assert_violation(host, "file offset")
    assert probe.control("test", UPDATE)[1]["mode"] & 0x100 == 0
    assert_violation(host, "real-time")


def test_rights_and_the_profile_privilege(host, probe):
    administrators, member = bytes.fromhex("01020000000000052000000020020000"), probe.put(bytes(4))
    for rights, results in [("none", [5, 5, 0]), ("log_users", [0, 5, 0]), ("admin", [0, 0, 1])]:
        host.configure(rights=rights)
        assert probe.call("CheckTokenMembership", 0, administrators, member) == 1
        assert [probe.try_start(rights)[0], probe.try_start(f"k{rights}", mode=SYSTEM)[0],
                probe.number(member)] == results
    interval = struct.pack("<II", 0, 100)
    for held, error, result in [(False, 1300, 1314), (True, 0, 0)]:
        host.configure(profile_privilege=held)
        assert probe.try_start("cpu", mode=SYSTEM, flags=0x1000000)[0] == 1314
        assert probe.call("AdjustTokenPrivileges", 4, 0, PROFILE_PRIVILEGE, 0, 0, 0) == 1
        assert probe.last_error == error
        assert probe.try_start("cpu", mode=SYSTEM, flags=0x1000000)[0] == result
        assert probe.call("TraceSetInformation", 0, 5, interval, 8) == result
    answer = probe.put(bytes(8))
    assert probe.call("TraceQueryInformation", 0, 5, answer, 8, 0) == 0
    assert probe.number(answer + 4) == host.profile_interval == 1221


@pytest.mark.parametrize("refused", [True, False])
def test_filter_limits(host, probe, refused):
    host.configure(bad_filters_refused=refused)
    handle = probe.start()
    assert probe.enable(handle, APP, filters=[pids(*range(8)), ids(*range(64))]) == 0
    for filters, cause in [([pids(*range(9))], "pids"), ([ids(*range(65))], "event_ids"),
                           ([ids(1), ids(2, allow=0)], "two"), ([ids(1)] * 9, "9 filter")]:
        assert probe.enable(handle, APP, filters=filters) == (87 if refused else 0)
        assert_violation(host, cause)


def test_an_old_build_refuses_newer_options(host, probe):
    handle = probe.start()
    options = [{"properties": 0x400}, {"properties": 4, "filters": [ids(1, kind=0x80001000)]},
               {"properties": 4, "filters": [(0x80004000, bytes(24))]}]
    for settings, results in [({}, [0, 0, 0]), ({"build": 14393}, [87, 87, 87]),
                              ({"stack_filter_before_1709": True}, [87, 0, 87])]:
        host.configure(**settings)
        assert [probe.enable(handle, APP, **each) for each in options] == results


def test_only_what_is_enabled_is_delivered(host, probe):
    handle = listen(host, probe)
    events = [host.event(APP, 1, level=2, keywords=0x3), host.event(APP, 2, level=5, keywords=0x1),
              host.event(APP, 3, keywords=0x4, pid=7), host.event(APP, 4), host.event(OTHER, 5)]
    host.register(APP)
    for options, expected in [
        ({}, [1, 2, 3, 4]), ({"level": 4}, [1, 3, 4]), ({"any": 0x1}, [1, 2, 4]),
        ({"any": 0x1, "all": 0x3}, [1, 4]), ({"properties": 0x10}, [1, 2, 3]),
        ({"filters": [pids(7)]}, [3]), ({"filters": [ids(2, 3)]}, [2, 3]),
        ({"filters": [ids(2, allow=0), pids(1000)]}, [1, 4]), ({"code": 0}, []),
    ]:
        before = len(probe.records())
        assert probe.enable(handle, APP, **options) == 0
        for event in events:
            host.emit(event)
        host.flush()
        assert [record.id for record in probe.records()[before:]] == expected, options


def test_filters_may_combine_either_way(host, probe):
    probe.enable(listen(host, probe), APP, filters=[ids(1), pids(7)])
    for all_apply in (True, False):
        host.configure(filters_all_apply=all_apply)
        host.emit(APP, 2, bytes([all_apply]), pid=7)
    host.flush()
    assert [record.payload for record in probe.records()] == [b"\0"]


def test_a_pid_filter_misses_a_process_that_starts_later(host, probe):
    host.register(APP, 7)
    probe.enable(listen(host, probe), APP, filters=[pids(7, 8)])
    host.register(APP, 8)
    for pid in (7, 8):
        host.emit(APP, pid=pid)
    host.flush()
    assert [record.pid for record in probe.records()] == [7]


def test_a_legacy_provider_is_taken_from_its_session(host, probe):
    host.register(APP, legacy=True)
    host.foreign_session("stranger", providers=[APP])
    assert probe.enable(probe.start(), APP, any=0xFFFFFFFF) == 0
    assert host.sessions()["stranger"]["providers"] == {}


def test_a_record_dies_with_its_callback(host, probe):
    probe.enable(listen(host, probe), APP)
    host.emit(APP, 1, b"long payload")
    host.emit(APP, 2, b"x")
    host.flush()
    assert probe.lines("stale ") == ["stale dd", "stale gone"]


def test_header_events_and_the_configuration_at_a_stop(host, probe):
    host.configure(header_events=True, cpus=2)
    host.on("stop", kernel_event("SystemConfig", 10))
    listen(host, probe, mode=SYSTEM)
    assert probe.control("test", STOP)[0] == probe.returned() == 0
    header, *rest = probe.records()
    assert struct.unpack_from("<12xI240xq", header.payload) == (2, host.frequency)
    assert [record.opcode for record in rest] == [8, 10]
    for written, flags in [(False, 0), (True, 0x10000000)]:
        host.configure(private_sysconfig=written)
        probe.control(probe.start(mode=SYSTEM, flags=flags), STOP)
    assert host.accepted().total() == 1


def test_a_pid_filter_leaves_a_driver_disabled(host, probe):
    host.register(APP, kernel=True)
    assert probe.enable(listen(host, probe), APP, filters=[pids(1000)]) == 0
    assert_violation(host, "kernel-mode")
    host.emit(APP, 1, pid=1000)
    host.flush()
    assert probe.records() == []


def test_extended_items_come_only_when_asked_for(host, probe):
    handle = listen(host, probe)
    provider = "b3864c38-4273-58c5-545b-8b3608343471"
    for properties in (0, 0x5):
        assert probe.enable(handle, provider, properties=properties, filters=[ids(9)]) == 0
        host.emit(tracelogging("MyProvider", "Hi", {"a": "b"}, stack=[0x10], related=OTHER))
    host.flush()
    plain, dressed = probe.records()
    assert plain.items == {12: b"\x0d\0MyProvider\0", 11: b"\x09\0\0Hi\0a\0\x01", 1: guid(OTHER)}
    assert plain.payload == wide("b")
    assert set(dressed.items) == {1, 2, 6, 11, 12}
    assert dressed.items[6] == struct.pack("<QQ", 0, 0x10)


def test_kernel_flags_and_stacks(host, probe):
    handle = listen(host, probe, mode=SYSTEM, flags=0x205)
    assert probe.call("TraceSetInformation", handle, 3, guid(PROCESS) + b"\x0a" + bytes(7), 24) == 0
    assert host.sessions()["test"]["stacks"] == [("Process", 10)]
    for name, opcode in [("Process", 1), ("Thread", 1), ("FileIo", 0), ("Image", 10)]:
        host.emit(kernel_event(name, opcode, stack=[0x10]))
    host.flush()
    start, load, stack = probe.records()
    assert [each.opcode for each in (start, load, stack)] == [1, 10, 32]
    assert stack.payload == struct.pack("<qIIQ", load.stamp, 1000, 1004, 0x10)
    assert probe.call("TraceSetInformation", handle, 3, bytes(24 * 257), 24 * 257) == 87
    assert_violation(host, "257")
    for accepted, result in [(False, 87), (True, 0)]:
        host.configure(other_stack_hooks=accepted)
        assert probe.call("TraceSetInformation", handle, 3, guid(PROCESS) + bytes(8), 24) == result


def test_registrations_and_state_capture(host, probe):
    def instances():
        out = probe.put(b"", 200)
        result = probe.call("EnumerateTraceGuidsEx", 1, guid(APP), 16, out, 200, bytes(4))
        return result or struct.unpack("<I8xIII", probe.get(out, 24))

    handle = listen(host, probe)
    assert instances() == 4200
    assert [probe.enable(handle, APP, level=level) for level in (4, 5)] == [0, 1]
    assert instances() == (1, 1, 0, 2)
    host.register(APP, 77)
    assert instances() == (1, 1, 77, 0)
    host.on("capture_state", host.event(APP, 8), host.event(OTHER, 9))
    assert probe.enable(handle, APP, code=2) == 0
    host.flush()
    assert host.delivered() == {(APP, 8): 1}


def test_a_session_and_its_backlog_outlive_a_kill(host, launch):
    first = launch()
    first.enable(listen(host, first), APP)
    first.kill()
    wait_until(lambda: host.sessions()["test"]["consumers"] == 0, "the consumer's end")
    host.emit(APP, 1)
    host.flush()
    second = launch()
    assert second.try_start("test")[0] == 183
    second.consume(second.open())
    assert [record.id for record in wait_until(second.records, "the backlog")] == [1]


def test_how_consuming_ends(host, probe):
    missing = probe.open("missing")
    assert probe.call("ProcessTrace", struct.pack("<Q", missing), 1, 0, 0) == 4201
    host.configure(open_checks_session=True)
    assert probe.open("missing") == 2**64 - 1
    probe.enable(probe.start(), APP)
    two = struct.pack("<QQ", probe.open(), probe.open())
    assert probe.call("ProcessTrace", two, 2, 0, 0) == 4206
    assert_violation(host, "more than one")

    trace = probe.consume(probe.open())
    host.wait_for_consumers()
    host.stall()
    host.emit(APP, 1)
    assert probe.control("test", FLUSH)[0] == 0
    assert probe.records() == []
    assert probe.call("CloseTrace", trace) == 7007
    assert (probe.returned(), len(probe.records())) == (0, 1)
    assert probe.call("CloseTrace", trace) == 6
    assert_violation(host, "closed already")

    host.resume()
    host.emit(APP, 2)
    assert probe.call("ProcessTrace", struct.pack("<Q", probe.open(context=1)), 1, 0, 0) == 1223


def test_a_stop_under_load_delivers_all_that_was_accepted(host, probe):
    probe.enable(listen(host, probe, maximum=1000), APP)
    load = host.load(host.event(APP, 1, bytes(100)))
    wait_until(lambda: load.written > 3000, "load")
    host.stop_session("test")
    assert probe.returned() == 0
    assert len(probe.records()) == host.delivered()[APP, 1] == host.accepted()[APP, 1] > 3000
    assert {record.cpu for record in probe.records()} == {0, 1, 2, 3}


def test_loss_and_wrap(host, probe):
    probe.enable(listen(host, probe, buffer_kb=4), APP)
    host.stall()
    host.emit(APP, 1, bytes(3000), count=20)
    _, block = probe.control("test", QUERY)
    assert (block["buffers"], block["free"], block["events_lost"]) == (8, 0, 12)
    host.resume()
    host.flush()
    host.set_counters(events_lost=2**32 - 1)
    host.lose(events=3, notice=False)
    host.lose(realtime_buffers=4, log_buffers=5)
    host.flush()
    _, block = probe.control("test", QUERY)
    assert (block["events_lost"], block["realtime_lost"], block["log_lost"]) == (2, 4, 5)
    assert [r.opcode for r in probe.records() if r.provider == NOTICE] == [32, 33, 34]
    host.configure(counters_wrap=False, query_clears_counters=True)
    assert [probe.control("test", QUERY)[1]["events_lost"] for _ in range(2)] == [2**32 - 1, 0]
    host.restart_session("test")
    assert probe.returned() == 0
    assert probe.control("test", QUERY)[1]["thread"] != block["thread"]


def test_injected_errors(host, probe):
    handle = probe.start()
    host.fail("EnableTraceEx2", 5, times=2, provider=APP)
    host.fail("EnableTraceEx2", 1460, provider=OTHER)
    host.delay("EnableTraceEx2", 0.01)
    assert [probe.enable(handle, each) for each in (APP, OTHER, APP)] == [5, 1460, 5]
    assert list(host.sessions()["test"]["providers"]) == [OTHER]
    assert probe.enable(handle, APP) == 0
    assert [call["result"] for call in host.calls("EnableTraceEx2")] == [5, 1460, 5, 0]
    host.fail("OpenTraceW", 5, times=None)
    assert (probe.open(), probe.last_error) == (2**64 - 1, 5)
    host.heal()
    assert probe.open() != 2**64 - 1


def test_clocks(host, probe):
    assert probe.clock("QueryPerformanceFrequency") == host.frequency != 10**7
    before = host.now()
    host.sleep(3600)
    assert before + 3600 * host.frequency <= probe.clock("QueryPerformanceCounter") <= host.now()
    wall = host.unix_time()
    host.step_wall_clock(-7200)
    for function in ("GetSystemTimePreciseAsFileTime", "GetSystemTimeAsFileTime"):
        assert wall - 7200.001 <= probe.clock(function) / 1e7 - 11644473600 < wall - 3600


def test_a_trace_keeps_its_spacing_and_arrives_within_a_flush(host, launch, trace):
    host.configure(trace=trace("httpsys-server-win7"))
    probe = launch()
    assert probe.clock("QueryPerformanceFrequency") == 1818300
    probe.enable(listen(host, probe), HTTP)
    shift = host.feed(trace("httpsys-server-win7"))
    records = probe.records()
    assert len(records) == 2041
    assert all(0 <= record.arrival - record.stamp <= host.frequency for record in records)
    assert any(a.stamp > b.stamp for a, b in itertools.pairwise(records))
    recorded = trace("httpsys-server-win7").read_bytes()
    assert all(struct.pack("<q", record.stamp - shift) + guid(HTTP) in recorded
               for record in records)


def test_a_kernel_trace_keeps_the_stamps_in_its_payloads(host, launch, trace):
    host.configure(trace=trace("kernel-clr-compressed-win8"), cpus=8)
    probe = launch()
    listen(host, probe, mode=SYSTEM, flags=0x10002001)
    host.feed(trace("kernel-clr-compressed-win8"))
    records = probe.records()
    kinds = collections.Counter((record.provider, record.opcode) for record in records)
    assert {provider for provider, _ in kinds} == {PROCESS, PAGE_FAULT}
    assert kinds[PROCESS, 3] and kinds[PAGE_FAULT, 32]
    assert all(0 < record.stamp - struct.unpack_from("<q", record.payload)[0] < host.frequency
               for record in records if record.provider == PAGE_FAULT)


MANIFEST = f"""<instrumentationManifest xmlns="http://schemas.microsoft.com/win/2004/08/events">
<instrumentation><events><provider name="App" guid="{{{APP}}}">
<keywords><keyword name="io" mask="0x10"/></keywords>
<templates><template tid="t"><data name="n" inType="win:UInt16" outType="win:Port"/>
<data name="b" inType="win:Binary" length="n"/></template></templates>
<events><event value="7" version="1" level="win:Error" keywords="io" template="t"/></events>
</provider></events></instrumentation></instrumentationManifest>"""


def test_tdh_answers_from_a_manifest(host, probe, tmp_path):
    (tmp_path / "app.man").write_text(MANIFEST)
    host.install(manifest=tmp_path / "app.man")
    host.install("Bare", OTHER)
    providers = probe.fetch("TdhEnumerateProviders")
    assert providers[8:24] == guid(APP) and providers[56:] == wide("App") + wide("Bare")
    descriptor = struct.pack("<HBBBBHQ", 7, 1, 0, 2, 0, 0, 0x10)
    assert probe.fetch("TdhEnumerateManifestProviderEvents", guid(APP))[8:] == descriptor
    assert probe.fetch("TdhEnumerateManifestProviderEvents", guid(OTHER)) == 4306
    info = probe.fetch("TdhGetManifestEventInformation", guid(APP), descriptor)
    assert list(struct.iter_unpack("<I4xHH4xHH4x", info[112:160])) == [(0, 6, 22, 1, 2),
                                                                       (2, 14, 0, 1, 0)]
    for provider, answer in [(APP, info), (OTHER, 1168)]:
        record = bytes(24) + guid(provider) + descriptor + bytes(56)
        assert probe.fetch("TdhGetEventInformation", record, 0, 0) == answer
    assert host.tdh_calls() == {(APP, 7, 1): 2, (OTHER, 7, 1): 1}


def test_tdh_answers_from_a_merged_trace(host, launch, trace):
    rpc, path = "6ad52b32-d609-4be9-ae07-ce8dae937e39", trace("rpc-embedded-schema")
    host.configure(trace=path)
    probe = launch()
    descriptor = probe.fetch("TdhEnumerateManifestProviderEvents", guid(rpc))[8:24]
    info = probe.fetch("TdhGetManifestEventInformation", guid(rpc), descriptor)
    assert wide("Microsoft-Windows-RPC") in info
    assert info[:16] + info[32:48] == guid(rpc) + descriptor


def test_every_reference_manifest_installs(host, shared):
    for path in sorted(shared.glob("manifests/win11-26100/*.xml")):
        host.install(manifest=path)
    assert host.event("microsoft-windows-httpservice").provider == guid(HTTP)
