"""`$stack` in rules, in replays and live."""

import json

from etwsim_events import make_event
from exposition import replay
from live_agent import APP, Agent, counting_app, write_config
from made_stacks import (AT_END, AT_START, DISK, KERNEL, LOAD, image, process, read_end, read_start,
                         walk)
from test_run_settings import allow

FILE = {"file": {"path": "out.jsonl"}}
CALLS = {
    "providers": {"app": {"name": APP, "level": 4, "any": 1}},
    "metrics": [{"counter": "n", "from": "app/1|2"}],
    "logs": [{"log": "call", "from": "app/2", "attributes": {"stack": "$stack"}}],
}


def logged(folder):
    lines = (folder / "out.jsonl").read_text().splitlines()
    return [json.loads(line)["attributes"].get("stack") for line in lines]


def test_a_span_carries_its_first_events_stack(etwmeter, made, tmp_path):
    path = made(read_start(1), walk(10**7, 8, 1004, KERNEL + 1),
                walk(10**7, 8, 1004, *range(0x1010, 0x1030)), read_end(1),
                read_start(2), read_end(2),
                image(AT_END, 0, KERNEL, "disk.sys"), image(AT_END, 8, 0x1000, "shop.exe"))
    page = replay(etwmeter, path, *write_config(tmp_path, DISK, exporters=FILE))
    frames = ["disk.sys+0x1", *(f"shop.exe+{offset:#x}" for offset in range(0x10, 0x30))]
    assert logged(tmp_path) == ["\n".join(frames), None]
    assert len(page.rows("etwmeter_stack_faults_total")) == 3
    assert page.sum("etwmeter_stack_faults_total") == 0


def test_a_long_stack_is_cut_between_frames(etwmeter, made, tmp_path):
    path = made(image(LOAD, 1000, 0x1000, "shop.exe"),
                make_event(APP, 2, keywords=1, stack=[0x1010] * 200))
    pack = {**CALLS, "metrics": [{"counter": "n", "from": "app/2", "labels": {"s": "$stack"}}]}
    page = replay(etwmeter, path, *write_config(tmp_path, pack, exporters=FILE))
    text = "shop.exe+0x10\n" * (2045 // 14) + "..."
    assert logged(tmp_path) == [text]
    assert page.sum("n_total", s=text[:256].replace("\n", "\\n")) == 1


def test_each_stack_of_a_real_trace_is_found(etwmeter, trace, expected, tmp_path):
    name = "kernel-clr-compressed-win8"
    [samples] = [each["value"] for each in expected(name)["aggregates"]
                 if each["name"] == "cpu_samples"]
    pack = {"providers": {"cpu": "kernel/PerfInfo"},
            "metrics": [{"counter": "n", "from": "cpu/46", "if": "ThreadId != 0",
                         "labels": {"found": "$stack != null"}}]}
    page = replay(etwmeter, trace(name), *write_config(tmp_path, pack))
    assert page.sum("n_total") == samples["events"] - samples["thread_id_zero"]
    assert page.sum("n_total", found="true") > 0.99 * page.sum("n_total")


def test_other_rules_pay_nothing(etwmeter, made, tmp_path):
    page = replay(etwmeter, made(make_event(APP, 1)), *write_config(tmp_path, counting_app()))
    assert page.sum("n_total") == 1 and not page.rows("etwmeter_stack_faults_total")


def test_a_pack_test_gives_a_stack(etwmeter, tmp_path):
    pack = {"pack": "calls", **CALLS,
            "metrics": [{"counter": "n", "from": "app/2", "if": "$stack == 'a.dll+0x1'"}],
            "tests": [{"name": "stack", "expect": ["n_total 1"],
                       "events": [{"from": "app/2", "$stack": "a.dll+0x1"}, {"from": "app/2"}]}]}
    del pack["logs"]
    (tmp_path / "calls.yaml").write_text(json.dumps(pack))
    etwmeter("test", tmp_path / "calls.yaml")


def test_live(host):
    host.register(APP)
    host.on("rundown", process(AT_START, 1000, "shop.exe"), image(AT_START, 0, KERNEL, "disk.sys"),
            image(AT_START, 1000, 0x1000, "shop.exe"))
    agent = Agent(host, CALLS, DISK, consumers=2, exporters=FILE)
    agent.wait_for("etwmeter_pack_up", 2)
    kernel, user = sorted(host.sessions().values(), key=lambda session: len(session["providers"]))
    assert len(kernel["stacks"]) == 1 and kernel["flags"] & 0x5 == 0x5
    assert user["providers"][APP]["filters"]["stack_ids"] == allow(2)

    stamp = host.emit(read_start(1))
    host.emit(walk(stamp, 1000, 1004, KERNEL + 1))
    host.emit(walk(stamp, 1000, 1004, 0x1010))
    host.emit(read_end(1))
    host.emit(APP, 2, keywords=1, stack=[0x1020, 0x9000])
    agent.wait_for("n_total", 1)
    agent.stop()
    assert logged(host.folder) == ["disk.sys+0x1\nshop.exe+0x10", "shop.exe+0x20\n0x9000"]
