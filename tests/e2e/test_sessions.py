"""`etwmeter sessions` and `etwmeter boot` on a simulated host."""

import json
import re

import pytest

from etwsim import kernel_event
from etwsim_boot import WMI, read_registry, reg
from live_agent import APP, PROCESS, Agent, counting, counting_app

BOOT = "etwmeter-boot"
BUFFERS = {"BufferSize": ("DWORD", 128), "MinimumBuffers": ("DWORD", 8),
           "MaximumBuffers": ("DWORD", 264), "FlushTimer": ("DWORD", 1), "ClockType": ("DWORD", 1),
           "LogFileMode": ("DWORD", 0x8000100), "MaxFileSize": ("DWORD", 100),
           "Start": ("DWORD", 1)}


def sessions(host, *args):
    return json.loads(host.run("sessions", *args, "--format", "json").stdout)["sessions"]


def expect_changes(host, count):
    """To change a stranger's session is the job of this command alone."""
    found = host.violations(clear=True)
    assert len(found) == count and all("changes a stranger's" in each for each in found)


def test_the_list_has_settings_statistics_and_providers(host):
    host.register(PROCESS, pid=8)
    host.register(PROCESS, pid=12)
    host.foreign_session("Billing", APP, providers=[PROCESS])
    host.foreign_session("Kernel", system=True, flags=0x103, real_time=False)
    host.foreign_session("Secret", providers=[APP], protected=True)
    host.set_counters("Billing", events_lost=1234, buffers_written=5, log_buffers_lost=6,
                      realtime_buffers_lost=7)
    billing, kernel = sessions(host)
    assert billing == {
        "name": "Billing", "guid": APP, "mode": "real-time", "mode_flags": "0x100",
        "kernel_flags": "0x0", "file": None, "clock": 1, "max_file_bytes": 0, "flush_seconds": 1,
        "buffer_bytes": 65536, "min_buffers": 8, "max_buffers": 64, "buffers": 8,
        "free_buffers": 8, "buffers_written": 5, "events_lost": 1234, "log_buffers_lost": 6,
        "realtime_buffers_lost": 7,
        "providers": [{"guid": PROCESS, "name": "Microsoft-Windows-Kernel-Process", "level": 255,
                       "any": "0x0", "all": "0x0", "properties": "0x0"}]}
    assert (kernel["mode"], kernel["kernel_flags"], kernel["providers"]) == ("memory", "0x103", [])
    assert [line.split() for line in host.run("sessions").stdout.splitlines()[1:]] == [
        ["Billing", "real-time", "1", "-", "512", "5", "1,234", "13"],
        ["Kernel", "memory", "0", "0x103", "512", "0", "0", "0"]]
    details = host.run("sessions", "query", "billing").stdout
    assert re.search(r"events lost +1234\n", details) and "Kernel-Process" in details


def test_an_update_changes_only_what_it_is_asked_to(host):
    host.foreign_session("Kernel", system=True, flags=0x103)
    before = host.sessions()["Kernel"]
    [shown] = sessions(host, "update", "Kernel", "--flush", "4500ms")
    assert shown["flush_seconds"] == 5
    sessions(host, "update", "Kernel", "--max-buffers", "99")
    assert host.sessions()["Kernel"] == {**before, "flush_timer": 5, "max_buffers": 99}
    host.fail("ControlTraceW", 234, control="stop")
    host.run("sessions", "stop", "Kernel")
    assert host.sessions() == {}
    expect_changes(host, 3)


def test_names_stay_text(host):
    name = 'Zoë "%s"\\\x1b[2J\nforged'
    host.foreign_session(name)
    assert sessions(host)[0]["name"] == name
    table = host.run("sessions").stdout
    assert len(table.splitlines()) == 2 and 'Zoë "%s"\\?[2J?forged' in table
    assert "\x1b" not in host.run("sessions", "query", name).stdout
    assert "\x1b" not in host.run("sessions", "query", name[:-1], expect=1).stderr


def test_mistakes_are_explained(host):
    host.foreign_session("Billing")
    host.foreign_session("Secret", protected=True)
    for args, code, cause in [
        ("stop Biling", 1, "'Billing'"),
        ("query Secret", 1, "WMIGUID_QUERY"),
        ("stopp Billing", 2, "stop"),
        ("stop", 2, "one name"),
        ("update Billing", 2, "--flush"),
        ("stop Billing --flush 1s", 2, "--flush"),
    ]:
        assert cause in host.run("sessions", *args.split(), expect=code).stderr, args
    assert len(host.sessions()) == 2


@pytest.fixture
def registry(host):
    """Tests share Wine's registry, so each starts and leaves it without boot sessions."""
    reg("delete", WMI, "/f", expect=(0, 1))
    yield read_registry
    reg("delete", WMI, "/f", expect=(0, 1))


def test_an_autologger_has_exactly_these_values(host, registry):
    host.run("boot", "add", BOOT, "--provider", PROCESS)
    host.run("boot", "add", BOOT, "--provider", f"{APP}:0x100000030:4", "--stacks")
    keys = registry()
    kind, guid = keys[f"Autologger\\{BOOT}"].pop("Guid")
    assert kind == "SZ" and re.fullmatch(r"\{6574776d-6574-8575-\w{4}-\w{12}\}", guid)
    assert keys == {
        f"Autologger\\{BOOT}": {**BUFFERS, "DisableRealtimePersistence": ("DWORD", 1)},
        f"Autologger\\{BOOT}\\{{{APP}}}": {
            "Enabled": ("DWORD", 1), "EnableLevel": ("DWORD", 4), "EnableProperty": ("DWORD", 4),
            "EnableFlags": ("DWORD", 0x30), "MatchAnyKeyword": ("QWORD", 0x100000030),
            "MatchAllKeyword": ("QWORD", 0)}}
    host.boot()
    assert host.run("boot").stdout.split()[-4:] == ["etwmeter", "on", "started", BOOT]
    assert "sessions stop" in host.run("boot", "remove", BOOT).stderr
    assert registry() == {}


def test_the_global_logger_brings_kernel_events_to_run(host, registry):
    host.run("boot", "add", "GlobalLogger", "--kernel", "process,disk_io")
    flags = ("BINARY", b"\x01\x01" + bytes(30))
    assert registry() == {
        "GlobalLogger": {**BUFFERS, "EnableKernelFlags": flags, "EtwmeterKernelFlags": flags}}
    host.boot()
    host.emit(kernel_event("DiskIo", 10, bytes(52), version=3), count=3)
    agent = Agent(host, {**counting("kernel/DiskIo", "10"), "session": "boot"},
                  sessions={"boot": {"attach": "NT Kernel Logger"}})
    agent.wait_for("n_total", 3)
    agent.stop()
    host.run("boot", "remove", "globallogger")
    assert registry() == {}


def test_boot_sessions_of_others_are_left_alone(host, registry):
    reg("add", WMI + r"\Autologger\Theirs", "/v", "Guid", "/d", f"{{{APP}}}")
    host.run("boot", "add", "GlobalLogger", "--kernel", "process")
    reg("add", WMI + r"\GlobalLogger", "/v", "EnableKernelFlags", "/t", "REG_BINARY", "/d",
        "07000000", "/f")
    host.foreign_session("Running")
    before = registry()
    for args, code, cause in [
        (f"add theirs --provider {APP}", 1, "another program's"),
        ("remove Theirs", 1, "another program's"),
        ("add GlobalLogger --kernel process", 1, "another program's"),
        ("remove GlobalLogger", 1, "another program's"),
        (f"add Running --provider {APP}", 1, "a running session"),
        ("remove Absent", 1, "no boot session"),
        (f"add Theirs\\x --provider {APP}", 2, "name"),
        (f"add etwmeter --provider {APP}", 2, "other commands"),
        ("add Mine --kernel process", 2, "GlobalLogger"),
        (f"add GlobalLogger --provider {APP}", 2, "only kernel events"),
    ]:
        assert cause in host.run("boot", *args.split(), expect=code).stderr, args
    assert registry() == before


def test_a_boot_session_for_a_pack_can_write_a_file(host, registry):
    done = host.run("boot", "add", BOOT, "--pack", "process", "-o", "b.etl", "--max-size", "5MiB",
                    cwd=host.folder)
    assert "left out" in done.stderr
    host.boot()
    session = host.sessions()[BOOT]
    assert (session["mode"], session["max_file_size"]) == (0x8000001, 5)
    assert {guid: each["any"] for guid, each in session["providers"].items()} == {PROCESS: 0x10}
    host.emit(PROCESS, 1, keywords=0x10, count=2)
    host.stop_session()
    summary = json.loads(host.run("summary", host.folder / "b.etl", "--format", "json").stdout)
    assert [each["count"] for each in summary["providers"] if each["guid"] == PROCESS] == [2]


def test_run_receives_a_backlog_larger_than_its_queue_without_a_fault(host, registry):
    host.configure(backlog_buffers=1000)
    host.run("boot", "add", BOOT, "--provider", APP)
    host.boot()
    for number in range(600):
        host.emit(APP, 1, bytes(60_000), cpu=number % 4)
    host.sleep(600)
    agent = Agent(host, {**counting_app(), "session": "boot"}, sessions={"boot": {"attach": BOOT}})
    agent.process.wait_until(lambda: host.delivered()[APP, 1] > 300, "free buffers in the session")
    host.emit(APP, 1)
    page = agent.wait_for("n_total", 601)
    assert page.by("session", "etwmeter_events_late_total") == {BOOT: 0}
    assert page.by("session", "etwmeter_session_events_lost_total") == {BOOT: 0}
    agent.stop()
    assert list(host.sessions()) == [BOOT]


def test_only_events_from_after_attaching_can_be_late(host):
    host.sleep(600)
    host.foreign_session(BOOT, providers=[APP])
    old = host.now() - 300 * host.frequency
    agent = Agent(host, {**counting_app(), "session": "boot"}, sessions={"boot": {"attach": BOOT}},
                  limits={"reorder": "100ms"})
    attached = host.now()
    for count, (stamp, late) in enumerate([(None, 0), (old, 0), (attached, 1)], 1):
        host.emit(APP, 1, stamp=stamp)
        host.flush()
        page = agent.wait_for("n_total", count)
        assert page.by("session", "etwmeter_events_late_total") == {BOOT: late}


def test_spans_in_a_backlog_keep_their_durations(host):
    host.foreign_session(BOOT, providers=[APP])
    began = host.now()
    host.sleep(600)
    for pid in range(100):
        for id in 1, 2:
            host.emit(APP, id, pid=pid, cpu=id, stamp=began + (pid + 2 * id) * host.frequency)
    host.flush()
    pack = {
        "providers": {"p": APP}, "session": "boot",
        "spans": {"s": {"start": {"from": "p/1", "key": "$pid"},
                        "stop": {"from": "p/2", "key": "$pid"}}},
        "metrics": [{"histogram": "d", "unit": "s", "from": "span/s", "value": "$duration"}]}
    agent = Agent(host, pack, sessions={"boot": {"attach": BOOT}})
    assert agent.wait_for("d_seconds_count", 100).sum("d_seconds_sum") == pytest.approx(200)
