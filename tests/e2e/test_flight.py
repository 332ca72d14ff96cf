"""The flight recorder: its settings anywhere, and its captures on a simulated host."""

import json
import struct
from pathlib import Path

import pytest

from backends import collector
from etwsim import kernel_event, wide
from exposition import replay
from live_agent import APP, HTTP, Agent, counting_app, serve, write_config
from otlp_json import attributes
from processes import wait_until

RING, KERNEL_RING = "etwmeter-flight", "etwmeter-flight-kernel"
CAPTURES = "etwmeter_recorder_captures_total"
HTTPSYS = {"pack": "httpsys", "params": {"capture": True, "slow": "1h"}}
ALARM = {**counting_app("1-2"), "logs": [{"log": "alarm", "from": "p/2", "capture": "$pid == 7"}]}


def captures(host):
    return sorted(path for path in (host.folder / "captures").glob("flight-*Z-????????.etl"))


def local(path):
    return Path(path.strip()[2:].replace("\\", "/"))


def start(host, *packs, recorder=None, **options):
    agent = Agent(host, *packs, recorder={"ring_size": "1MiB", **(recorder or {})}, **options)
    agent.wait_for("etwmeter_recorder_up", 1)
    return agent


def outcomes(agent):
    return {labels["outcome"]: value for labels, value in agent.page().rows(CAPTURES) if value}


@pytest.mark.parametrize("recorder, more, message", [
    ({"ring_size": "1KiB"}, {}, "c.yaml:1:"),
    ({"kep": 1}, {}, "'keep'"),
    ({"kernel": "profil"}, {}, "unknown kernel group 'profil'"),
    ({"providers": [f"{APP}:1:loud"]}, {}, "the level is a number"),
    ({"max_disk": "64MiB", "kernel": "profile"}, {}, "one capture can take 97MiB"),
    ({}, {"sessions": {"x": {"name": "Etwmeter-Flight"}}}, "kept for the flight recorder"),
])
def test_wrong_settings_are_refused(etwmeter, tmp_path, recorder, more, message):
    config = write_config(tmp_path, "httpsys", recorder=recorder, **more)
    stderr = etwmeter("check", *config, expect=2).stderr
    assert message in stderr and "c.yaml:1:" in stderr


def test_capture_is_a_condition(etwmeter, tmp_path):
    pack = {**ALARM, "logs": [{"log": "alarm", "from": "p/2", "capture": "$pid"}]}
    assert "true or false" in etwmeter("check", *write_config(tmp_path, pack), expect=2).stderr


def test_check_and_explain_say_what_it_implies(etwmeter, tmp_path):
    assert "capture" not in etwmeter("explain", "--pack", "httpsys").stdout
    config = write_config(tmp_path, HTTPSYS)
    note = "span/request of pack httpsys asks for captures"
    assert f"{note}, in vain" in etwmeter("check", *config).stderr
    without = json.loads(etwmeter("explain", *config, "--format", "json").stdout)

    write_config(tmp_path, HTTPSYS, recorder={"kernel": "profile", "ring_size": "16MiB"})
    assert "and for 1 rule" in etwmeter("check", *config).stdout
    assert f"  {note}\n" in etwmeter("explain", *config).stdout
    plan = json.loads(etwmeter("explain", *config, "--format", "json").stdout)
    assert [each["name"] for each in plan["sessions"] if each["kind"] == "ring"] == [
        RING, KERNEL_RING]
    assert plan["memory"]["buffer_bytes"] - without["memory"]["buffer_bytes"] == 32 << 20
    assert "SeSystemProfilePrivilege" in plan["rights"]
    assert not (tmp_path / "captures").exists()


def test_replay_captures_nothing(etwmeter, tmp_path, trace):
    every = {"pack": "httpsys", "params": {"capture": True, "capture_slow": "0s"}}
    page = replay(etwmeter, trace("httpsys-server-win7"),
                  *write_config(tmp_path, every, recorder={}))
    assert page.sum("http_server_request_duration_seconds_count") == 291
    assert not page.rows(CAPTURES) and not (tmp_path / "captures").exists()


def test_one_slow_request_yields_one_capture_and_a_storm_no_more(host, etwmeter):
    host.register(HTTP, kernel=True)
    with collector() as receiver:
        agent = start(host, HTTPSYS, args=["--otlp", receiver.endpoint])
        ring = host.sessions()[RING]
        assert (ring["mode"], ring["min_buffers"], ring["buffer_kb"]) == (0x8000400, 16, 64)
        serve(host, [1, 2], 4)
        serve(host, [3], 6)
        agent.wait_for(CAPTURES, 1, outcome="saved")
        [capture] = captures(host)
        serve(host, range(10, 510), 6)
        agent.wait_for(CAPTURES, 500, outcome="rate_limit")
        assert outcomes(agent) == {"saved": 1, "rate_limit": 500}
        agent.stop()

    assert host.sessions() == {} and list(capture.parent.iterdir()) == [capture]
    [span] = receiver.spans()
    assert local(attributes(span)["etw.capture.file"]) == capture
    page = replay(etwmeter, capture, "--pack", "httpsys")
    assert page.sum("http_server_request_duration_seconds_count") == 3
    assert page.sum("http_server_request_duration_seconds_sum") == pytest.approx(14, abs=1)


def test_limits_hold_in_a_storm_and_across_a_restart(host):
    folder = host.folder / "captures"
    folder.mkdir()
    strangers = [folder / "mine.etl", folder / "flight-20200101T000000Z-0a1b2c3d.etl"]
    for path in strangers:
        path.write_bytes(bytes(4 << 20))
    limits = {"interval": "1m", "keep": 3, "max_disk": "3MiB"}
    logs = {"file": {"path": "logs.jsonl"}}
    agent = start(host, ALARM, recorder=limits, exporters=logs)

    def storm(saved):
        host.emit(APP, 2, pid=7, count=50)
        host.advance(4)
        agent.wait_for(CAPTURES, saved, outcome="saved")
        return [path for path in captures(host) if path not in strangers]

    seen = set()
    for number in range(1, 5):
        host.sleep(61)
        kept = storm(number)
        seen.update(kept)
        assert kept == sorted(seen)[-3:]
    assert outcomes(agent) == {"saved": 4, "rate_limit": 196}

    host.emit(APP, 1, bytes(30000), count=100)  # Three times around the ring.
    for number in range(5, 8):
        host.sleep(61)
        kept = storm(number)
        seen.update(kept)
        assert sum(path.stat().st_size for path in kept) <= 3 << 20
    assert kept == sorted(seen)[-2:]
    agent.wait_for("etwmeter_recorder_deleted_total", 5)
    agent.stop()
    text = (host.folder / "logs.jsonl").read_text()
    assert [text.count(path.name) for path in seen] == [1] * 7

    agent = start(host, ALARM, recorder={**limits, "keep": 1, "interval": "1h"})
    assert storm(0) == kept[-1:]
    agent.wait_for(CAPTURES, 50, outcome="rate_limit")
    assert all(path.stat().st_size == 4 << 20 for path in strangers)


def test_command_saves_kernel_events_and_their_names(host, etwmeter):
    process = struct.pack("<QIIIiQII", 1, 80, 4, 0, 259, 0, 0, 0) + b"shop.exe\0" + wide("") * 3
    image = struct.pack("<QQI12xQ16x", 0x140000000, 0x9000, 80, 0) + wide(r"\app\shop.exe")
    host.on("rundown", kernel_event("Process", 3, process, version=4),
            kernel_event("Thread", 3, struct.pack("<II64x", 80, 84), version=3),
            kernel_event("Image", 3, image, version=2))
    host.configure(saving_keeps_ring=False)
    agent = start(host, counting_app(), recorder={"kernel": "profile", "stacks": True})
    sample = kernel_event("PerfInfo", 46, struct.pack("<QIHH", 0x140001234, 84, 1, 0), version=2,
                          pid=80, tid=84)
    host.emit(kernel_event("PerfInfo", 46, bytes(30000), version=2), count=40)  # Fills the ring.
    host.emit(sample, count=5)
    host.emit(APP, 1, count=3)

    capture = local(host.run("service", "capture").stdout)
    assert sorted(path.name[len(capture.stem):] for path in capture.parent.iterdir()) == [
        ".etl", ".kernel.etl", ".kernelRundown.etl"]
    assert set(host.sessions()) == {"etwmeter", RING, KERNEL_RING}
    assert "shop.exe" not in etwmeter("dump", capture.with_suffix(".kernel.etl")).stdout
    assert replay(etwmeter, capture, "--config", host.folder / "c.yaml").sum("n_total") == 3
    assert "shop.exe" in etwmeter("dump", capture).stdout
    samples = replay(etwmeter, capture, "--pack", "profile")
    assert samples.sum("windows_cpu_samples_total", process_executable_name="shop.exe",
                       windows_module_name="shop.exe") == 5
    assert etwmeter("profile", capture, "--format", "folded").stdout.count("shop.exe+0x1234 5") == 1

    host.configure(max_system_loggers=3)
    assert "only in part: list processes" in host.run("service", "capture", expect=1).stderr
    host.configure(disk_bytes=100_000)
    host.emit(APP, 1)
    assert "was not saved" in host.run("service", "capture", expect=1).stderr
    assert outcomes(agent) == {"saved": 1, "partial": 1, "failed": 1}
    assert len(captures(host)) == 2 and len(list(capture.parent.iterdir())) == 5
    agent.stop()
    assert host.sessions() == {}


def test_reload_keeps_a_ring_that_stays_the_same(host, etwmeter):
    agent = start(host, ALARM)
    host.emit(APP, 1, count=3)

    def reload(**config):
        write_config(host.folder, ALARM, **config)
        host.run("service", "reload")

    reload(recorder={"ring_size": "1MiB", "folder": "other"})
    wait_until((host.folder / "other").exists, "the new folder")
    agent.wait_for("etwmeter_recorder_up", 1)
    capture = local(host.run("service", "capture").stdout)
    assert capture.parent.name == "other"
    assert replay(etwmeter, capture, "--config", host.folder / "c.yaml").sum("n_total") == 3

    reload(recorder={"ring_size": "2MiB"})
    wait_until(lambda: host.sessions().get(RING, {}).get("min_buffers") == 32, "a larger ring")
    reload()
    wait_until(lambda: set(host.sessions()) == {"etwmeter"}, "the ring to stop")


def test_ring_leaves_a_classic_provider_to_the_packs(host):
    host.register(APP, legacy=True)
    start(host, ALARM)
    assert [list(host.sessions()[name]["providers"]) for name in ("etwmeter", RING)] == [[APP], []]


def test_slow_save_delays_no_event(host):
    agent = start(host, ALARM, recorder={"interval": "1s"})
    host.delay("ControlTraceW", 5, control="flush")
    for number in 1, 2:
        host.emit(APP, 2, pid=7)
        host.advance(4)
        agent.wait_for("n_total", number)
    assert outcomes(agent) == {"busy": 1}
    agent.stop()
    assert len(captures(host)) == 1 and host.sessions() == {}


def test_ring_is_supervised_and_swept(host):
    agent = start(host, ALARM)
    host.fail("StartTraceW", 1450, None)
    host.stop_session(RING)
    agent.wait_for("etwmeter_recorder_up", 0)
    assert "recorder is down" in host.run("service", "capture", expect=1).stderr
    host.heal()
    host.advance(10)
    agent.wait_for("etwmeter_recorder_up", 1)
    assert outcomes(agent) == {"down": 1} and APP in host.sessions()[RING]["providers"]

    host.kill(agent.process)
    assert RING in host.sessions()
    agent = Agent(host, ALARM)
    wait_until(lambda: set(host.sessions()) == {"etwmeter"}, "the ring to be swept")
    assert "recorder is off" in host.run("service", "capture", expect=1).stderr
    assert not agent.page().rows(CAPTURES)
