"""`etwmeter record` on a simulated host."""

import json
import struct

import pytest

from etwsim import kernel_event
from exposition import Page
from live_agent import APP, HTTP, PROCESS, Agent, counting_app, write_config

WININET = "43d1a55c-76d6-4f7e-995c-64c711e5cafe"
DOTNET = "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4"
DISK = "3d6fa8d4-fe05-11d0-9dda-00c04fd7ba7c"
STACK_WALK = "def2fe46-7bd6-4b80-bd94-f57fe20d0ce3"
HEADER = "68fdd900-4a3e-11d1-84f4-0000f80464e3"
USER, KERNEL = "etwmeter-record", "etwmeter-record-kernel"
INDEPENDENT, SYSTEM = 0x8000000, 0x2000000
ALL = 2**64 - 1

# Two of these fill a buffer of 128 KiB, and a file of 1 MiB has 7 buffers after its header's.
LARGE = bytes(60_000)


def record(host, *args, file="t.etl"):
    process = host.start("record", *args, "-o", file, cwd=host.folder)
    process.wait_for_stderr("is recording to")
    return process


def refused(host, *args, expect=2):
    stderr = host.run("record", *args, expect=expect, cwd=host.folder).stderr
    assert host.sessions() == {}
    return stderr


def summarize(host, file):
    return json.loads(host.run("summary", host.folder / file, "--format", "json").stdout)


def counts(host, file):
    return {(provider["guid"], event["opcode"] if event["id"] is None else event["id"]):
            event["count"] for provider in summarize(host, file)["providers"]
            for event in provider["events"] if provider["guid"] != HEADER}


def traces(host):
    return sorted(path.name for path in host.folder.glob("*.etl"))


def test_record_list_flush_stop_and_replay(host):
    host.install("Microsoft-Windows-WinINet", WININET)
    host.register(WININET)
    host.register(PROCESS, pid=4, kernel=True)
    process = record(host, "--provider", "Microsoft-Windows-Kernel-Process", "--provider",
                     "Microsoft-Windows-WinINet", "--max-size", "8MiB")
    for pid in 8, 12, 16:
        start = struct.pack("<IQII", pid, 0, 4, 1) + "\\Windows\\cmd.exe\0".encode("utf-16le")
        host.emit(PROCESS, 1, start, keywords=0x10, opcode=1, cpu=pid % 3)
    host.emit(WININET, 101, count=2)

    [session] = json.loads(host.run("sessions", "--format", "json").stdout)["sessions"]
    assert (session["name"], session["mode"]) == (USER, "sequential")
    assert session["max_file_bytes"] == 8 * 2**20
    assert session["file"] == "Z:" + str(host.folder / "t.etl").replace("/", "\\")
    assert {each["guid"] for each in session["providers"]} == {PROCESS, WININET}

    assert (host.folder / "t.etl").stat().st_size == 128 * 1024
    host.run("sessions", "flush", USER)
    assert counts(host, "t.etl") == {(PROCESS, 1): 3, (WININET, 101): 2}

    host.emit(WININET, 101)
    host.run("sessions", "stop", USER)
    process.wait()
    assert "was stopped" in process.stderr and host.sessions() == {}
    assert counts(host, "t.etl") == {(PROCESS, 1): 3, (WININET, 101): 3}
    page = Page(host.run("replay", host.folder / "t.etl", "--pack", "process").stdout)
    assert page.by("process_executable_name", "windows_process_starts_total") == {"cmd.exe": 3}


def test_a_full_file_ends_the_recording(host):
    process = record(host, "--provider", APP, "--max-size", "1MiB")
    host.emit(APP, 1, LARGE, count=20)
    process.wait()
    assert "is full at 1 MiB" in process.stderr and host.sessions() == {}
    assert counts(host, "t.etl") == {(APP, 1): 14}


def test_a_circular_file_keeps_the_newest(host):
    process = record(host, "--provider", APP, "--mode", "circular", "--max-size", "1MiB")
    assert host.sessions()[USER]["mode"] == INDEPENDENT | 0x2
    for id in range(20):
        host.emit(APP, id, LARGE)
    process.stop()
    assert counts(host, "t.etl") == {(APP, id): 1 for id in range(6, 20)}


def test_rolling_files_keep_everything(host):
    args = "--provider", APP, "--kernel", "disk_io", "--mode", "rolling", "--max-size", "1MiB"
    process = record(host, *args)
    host.emit(APP, 1, LARGE, count=30)
    process.stop()
    assert traces(host) == ["t.1.etl", "t.1.kernel.etl", "t.2.etl", "t.3.etl"]
    assert [counts(host, f"t.{n}.etl")[APP, 1] for n in (1, 2, 3)] == [14, 14, 2]
    for name in traces(host)[:-1]:
        (host.folder / name).unlink()
    assert "t.3.etl exists" in refused(host, *args, "-o", "t.etl")


def test_kernel_events_and_their_stacks_get_their_own_file(host):
    process = record(host, "--provider", f"{APP}:0x30:warning", "--provider", DOTNET, "--kernel",
                     "process,disk_io", "--stacks", file="né.etl")
    sessions = host.sessions()
    assert {guid: (each["level"], each["any"], each["properties"], each["filters"])
            for guid, each in sessions[USER]["providers"].items()} == {
                APP: (3, 0x30, 0x4, {}), DOTNET: (255, ALL - 0x800000, 0x4, {})}
    assert sessions[KERNEL]["mode"] == INDEPENDENT | SYSTEM | 0x1
    assert sessions[KERNEL]["flags"] == 0x10000000 | 0x400 | 0x100 | 0x1
    host.emit(APP, 1, level=3, keywords=0x10)
    host.emit(APP, 2, level=4, keywords=0x10)
    host.emit(kernel_event("DiskIo", 12, bytes(12), stack=[0x1000, 0x2000]))
    process.stop()
    assert "but 0x800000" in process.stderr and host.sessions() == {}
    (host.folder / "né.kernel.etl").rename(host.folder / "k.etl")
    assert counts(host, "né.etl") == {(APP, 1): 1}
    assert counts(host, "k.etl") == {(DISK, 12): 1, (STACK_WALK, 32): 1}


def test_kernel_events_alone_go_to_the_named_file_until_the_duration(host):
    host.run("record", "--kernel", "disk_io", "--duration", "100ms", "-o", host.folder / "t.etl")
    assert traces(host) == ["t.etl"] and host.sessions() == {}


def test_packs_get_what_run_would_ask_for_and_both_work_side_by_side(host):
    host.register(HTTP, pid=4, kernel=True)
    agent = Agent(host, counting_app(), "httpsys", "process", consumers=2)
    config = write_config(host.folder, {**counting_app(), "session": "app"},
                          sessions={"app": {"attach": "Billing"}})
    process = record(host, *config, "--pack", "httpsys", "--pack", "process")
    sessions = host.sessions()
    assert set(sessions[USER]["providers"]) == {APP, HTTP, PROCESS}
    assert sessions[USER]["providers"] == sessions["etwmeter"]["providers"]
    assert sessions[KERNEL]["flags"] == sessions["etwmeter-kernel"]["flags"] == 0x10000001
    host.emit(APP, 1, keywords=1)
    host.emit(APP, 2, keywords=1)
    agent.stop()
    Agent(host, counting_app())
    assert set(host.sessions()) == {"etwmeter", USER, KERNEL}
    process.stop()
    assert set(host.sessions()) == {"etwmeter"}
    assert counts(host, "t.etl") == {(APP, 1): 1}


def test_run_dump_and_record_leave_each_other_alone(host):
    process = record(host, "--provider", APP)
    dump = host.start("dump", "--provider", APP, "--format", "json")
    host.wait_for_consumers()
    agent = Agent(host, counting_app(), consumers=2)
    assert set(host.sessions()) == {"etwmeter", "etwmeter-dump", USER}
    dump.stop()
    host.run("dump", "--kernel", "process", "--duration", "1ms")
    assert set(host.sessions()) == {"etwmeter", USER}
    assert "is down" not in agent.stop()
    process.stop()
    assert "was stopped" not in process.stderr


def test_the_next_record_stops_what_a_killed_one_left(host):
    process = record(host, "--provider", APP, "--kernel", "process")
    second = host.run("record", "--provider", APP, "-o", host.folder / "u.etl", expect=1)
    assert "already running" in second.stderr
    host.emit(APP, 1)
    host.kill(process)
    assert set(host.sessions()) == {USER, KERNEL}
    stderr = refused(host, "--provider", APP, "-o", "t.etl")
    assert [line.rpartition("\\")[2] for line in stderr.splitlines() if "left running" in line] == [
        "t.etl", "t.kernel.etl"]
    assert "t.etl exists" in stderr
    assert counts(host, "t.etl") == {(APP, 1): 1}


@pytest.mark.parametrize("stopped_by_another", [False, True])
def test_lost_events_are_reported(host, stopped_by_another):
    process = record(host, "--provider", APP)
    host.lose(events=7)
    if stopped_by_another:
        host.stop_session()
        process.wait(3)
    else:
        process.stop(3)
    assert "7 events and 0 whole buffers were lost" in process.stderr


def test_a_provider_that_stays_off_is_reported(host):
    host.fail("EnableTraceEx2", 5, None, provider=APP)
    done = host.run("record", "--provider", APP, "--duration", "1ms", "-o", host.folder / "t.etl",
                    expect=3)
    assert "could not be turned on" in done.stderr


def test_a_failed_start_leaves_no_session(host):
    args = "--provider", APP, "--kernel", "process", "-o"
    host.configure(disk_bytes=2**30 - 1)
    assert "lower --max-size" in refused(host, *args, "a.etl", expect=1)
    host.configure(disk_bytes=2**30, rights="log_users")
    assert "ACCESS_KERNEL_LOGGER" in refused(host, *args, "b.etl", expect=1)
    for code, cause in (3, "folder"), (161, "another session writes"):
        host.fail("StartTraceW", code)
        assert cause in refused(host, *args, "c.etl", expect=1)
    assert "the folder of" in refused(host, *args, "absent/d.etl", expect=1)
    assert traces(host) == []


def test_wrong_usage_is_refused(host):
    (host.folder / "old.kernel.etl").write_text("kept")
    for args, cause in [
        (f"--provider {APP}", "needs -o"),
        ("-o t.etl", "say what to capture"),
        ("--kernel process -o t.txt", "ends in .etl"),
        ("--kernel process -o old.etl", "old.kernel.etl exists"),
        ("--kernel process --mode rolling -o t%d.etl", "numbered"),
        ("--kernel proces -o t.etl", "'process'"),
        ("--kernel process --pack disk -o t.etl", "either"),
        ("--kernel process --max-size 100 -o t.etl", "1MiB"),
        ("--provider Microsoft-Windows-Kernel-Proces -o t.etl", "Kernel-Process"),
        ("--provider kernel/Process -o t.etl", "--kernel"),
        (f"--provider {APP[:-1]} -o t.etl", "8-4-4-4-12"),
        (f"--provider {APP}:-1 -o t.etl", "keywords"),
        (f"--provider {APP}::256 -o t.etl", "level"),
        (f"--provider {APP} --provider {APP}:1 -o t.etl", "twice"),
    ]:
        assert cause in refused(host, *args.split()), args
    assert traces(host) == ["old.kernel.etl"] and host.calls("StartTraceW") == []


@pytest.mark.parametrize("command", ["record", "sessions", "boot"])
def test_linux_says_that_it_needs_windows(etwmeter, command):
    assert f"'{command}' needs Windows" in etwmeter(command, expect=2).stderr
