"""Reloading: of a serving replay when its files change, and of `run` on command."""

import re
import shutil
import socket
import struct

import pytest

from backends import collector, http_get
from etwsim import kernel_event
from exposition import Page
from live_agent import APP, DNS, Agent, counting, counting_app, write_config
from otlp_receiver import Receiver
from processes import ROOT, accepts_connections, free_port
from web_pack import PACK, REQUESTS, TRACE, web_config

RELOADS = "etwmeter_config_reloads_total"
SUCCESSFUL = "etwmeter_config_last_reload_successful"
ANY_PORT = {"listen": "127.0.0.1:0"}
OTHER = "99999999-2222-3333-4444-555555555555"


class Replay:
    def __init__(self, etwmeter, path, folder, speed, **config):
        config.setdefault("exporters", {"prometheus": ANY_PORT})
        self.process = etwmeter.start("replay", path, "--speed", speed,
                                      *web_config(folder, **config))
        self.process.wait_for_stderr("serving")
        self.outcomes = 0

    @property
    def port(self):
        return int(re.findall(r"serving http://127.0.0.1:(\d+)/", self.process.stderr)[-1])

    def page(self, **headers):
        return Page(http_get(self.port, "/metrics", headers=headers)[1])

    def next_outcome(self):
        """The log's line for the next reload."""
        def later():
            return re.findall(r"reload(?:ed| refused).*", self.process.stderr)[self.outcomes:]

        [line] = self.process.wait_until(later, "a reload")
        self.outcomes += 1
        return line

    def wait_for(self, name, value, **labels):
        self.process.wait_until(lambda: self.page().sum(name, **labels) == value, name)


def test_a_bad_edit_is_refused_and_the_next_applied(etwmeter, trace, tmp_path):
    agent = Replay(etwmeter, trace(TRACE), tmp_path, 1000)
    agent.wait_for("web_requests_total", REQUESTS)
    before = agent.page().of_packs()

    (tmp_path / "web.yaml").write_text("pack: web\nproviders: {}\nmetrcs: []\n")
    assert re.search(r"refused.*web\.yaml:3:1: unknown key 'metrcs'", agent.next_outcome())
    agent.wait_for(SUCCESSFUL, 0)
    assert agent.page().of_packs() == before

    (tmp_path / "c.yaml").write_text("\ufeff# Cut short after its {first} line\r\n")
    assert "c.yaml is empty" in agent.next_outcome()

    kept = [each for each in PACK["metrics"] if each.get("counter") != "web.top"]
    changed = [{**each, "value": 2} if "updown" in each else each for each in kept]
    web_config(tmp_path, {**PACK, "metrics": changed}, exporters={"prometheus": ANY_PORT})
    assert agent.next_outcome() == "reloaded; metrics: 6 kept, 1 new or changed, 1 removed"
    agent.wait_for(SUCCESSFUL, 1)
    page = agent.page()
    assert page.by("result", RELOADS) == {"applied": 1, "refused": 2}
    assert page.of_packs() == {key: value for key, value in before.items()
                               if key[0] not in ("web_top_total", "web_answered")}
    agent.process.stop()


@pytest.mark.parametrize("content, is_empty", [
    (b"", True), (b"\xff\xfe", True), (b"\r\n# {}\n", True), (b"{}", False), (b"#\n{}", False),
    (b"\xef\xbb\xbf{}", False)])
def test_what_a_reload_calls_empty_does_not_start_either(etwmeter, tmp_path, content, is_empty):
    (tmp_path / "c.yaml").write_bytes(content)
    done = etwmeter("check", "--config", tmp_path / "c.yaml", expect=2 if is_empty else 0)
    assert ("c.yaml is empty" in done.stderr) == is_empty


def test_secrets_and_schema_folders_are_watched(etwmeter, trace, tmp_path):
    (tmp_path / "token").write_text("first-secret\n")
    (tmp_path / "manifests").mkdir()
    shutil.copy(ROOT / "tests/e2e/exports/format-1.man", tmp_path / "manifests")
    agent = Replay(etwmeter, trace(TRACE), tmp_path, 0.001, manifests=["manifests"],
                   exporters={"prometheus": {**ANY_PORT, "bearer_token": "${file:token}"}})
    port = agent.port
    (tmp_path / "token").write_text("second-secret\n")
    assert "reloaded" in agent.next_outcome()
    for token, status in ("first-secret", 401), ("second-secret", 200):
        assert http_get(port, "/metrics", headers={"Authorization": f"Bearer {token}"})[0] == status

    (tmp_path / "manifests/new.man").write_text("<instrumentationManifest")
    assert re.search(r"refused.*new\.man", agent.next_outcome())
    (tmp_path / "manifests/new.man").unlink()
    assert "reloaded" in agent.next_outcome()
    agent.process.stop()
    assert "-secret" not in agent.process.stderr


def test_exporters_move_together_or_not_at_all(etwmeter, trace, tmp_path):
    def exporters(receiver, port, log, **otlp):
        otlp = {"endpoint": receiver.endpoint, "interval": "200ms", "temporality": "delta", **otlp}
        return {"prometheus": {"listen": f"127.0.0.1:{port}"}, "otlp": otlp, "file": {"path": log}}

    dead, alive = Receiver(), Receiver().listen()
    try:
        agent = Replay(etwmeter, trace(TRACE), tmp_path, 0.001, exporters=exporters(dead, 0, "a"))
        old_port = agent.port
        with socket.create_server(("127.0.0.1", 0)) as taken:
            web_config(tmp_path, exporters=exporters(alive, taken.getsockname()[1], "b"))
            assert "cannot listen" in agent.next_outcome()
        web_config(tmp_path, exporters=exporters(alive, 0, "b", queue_dir="queue"))
        assert "changing 'queue_dir' needs a restart" in agent.next_outcome()
        queued = agent.page().sum("etwmeter_otlp_queued")
        assert queued > 0 and alive.requests == []

        port = free_port()
        web_config(tmp_path, exporters=exporters(alive, port, "b", headers={"X-Key": "k"}))
        assert "reloaded" in agent.next_outcome()
        assert agent.port == port and not accepts_connections(old_port)
        agent.process.wait_until(lambda: agent.page().sum("etwmeter_otlp_delivered_total") > queued,
                                 "the queue to be delivered")
        assert agent.page().sum("etwmeter_otlp_dropped_total") == 0
        assert {request.headers["x-key"] for request in alive.requests} == {"k"}

        web_config(tmp_path, exporters={"prometheus": {"listen": f"127.0.0.1:{port}"}})
        assert "reloaded" in agent.next_outcome()
        agent.process.wait_until(lambda: not agent.page().rows("etwmeter_otlp_queued"), "no OTLP")
        agent.process.stop()
    finally:
        dead.close()
        alive.close()


def reload(host, *packs, expect=0, **config):
    write_config(host.folder, *packs, **config)
    done = host.run("service", "reload", expect=expect)
    return done.stdout + done.stderr


def test_no_event_is_lost_while_sessions_change(host):
    for provider in APP, OTHER:
        host.register(provider)
    steady = counting_app()
    wider = counting(APP, "2", "wider", level=5, any=2)
    apart = {**counting(OTHER, "1", "apart", level=4, any=1), "session": "extra"}
    with collector() as receiver:
        otlp = {"endpoint": receiver.endpoint, "temporality": "delta", "interval": "1s"}
        config = {"exporters": {"otlp": otlp}, "sessions": {"extra": {"name": "extra"}}}
        agent = Agent(host, steady, **config)
        agent.wait_for("etwmeter_pack_up", 1)
        load = host.load(host.event(APP, 1, level=4, keywords=1), rate=2000)

        assert "1 kept" in reload(host, steady, wider, apart, "disk", **config)
        sessions = host.sessions()
        assert {"etwmeter", "extra", "etwmeter-kernel"} <= set(sessions)
        assert sessions["etwmeter"]["providers"][APP]["any"] == 3
        host.emit(APP, 2, level=5, keywords=2, count=3)
        host.emit(OTHER, 1, level=4, keywords=1, count=4)
        agent.wait_for("wider_total", 3)
        agent.wait_for("apart_total", 4)

        reload(host, steady, **config)
        assert set(host.sessions()) == {"etwmeter"}
        assert host.sessions()["etwmeter"]["providers"][APP]["any"] == 1
        load.stop()
        page = agent.wait_for("n_total", load.written)
        assert load.written > 1000 and page.rows("wider_total") == []
        assert page.by("session", "etwmeter_events_total") == {"etwmeter": load.written + 3}
        agent.stop()

    def delivered(name):
        return sum(int(point["asInt"]) for metric in receiver.metrics() if metric["name"] == name
                   for point in metric["sum"]["dataPoints"])

    assert [delivered(name) for name in ("n", "wider", "apart")] == [load.written, 3, 4]
    assert host.sessions() == {}


def test_kernel_flags_and_providers_change_in_place(host):
    disk_flag, memory_flag = 0x100, 0x2000
    host.register(DNS, pid=4, kernel=True)
    host.register(APP)
    agent = Agent(host, counting_app(), "disk", consumers=2)
    read = kernel_event("DiskIo", 10, struct.pack("<3I28xQI", 0, 0, 512, 1, 0), 3)
    host.emit(read)
    agent.wait_for("process_disk_io_bytes_total", 512)
    starts = len(host.calls("StartTraceW"))

    reload(host, "dns", "disk", "memory")
    sessions = host.sessions()
    assert sessions["etwmeter-kernel"]["flags"] & (disk_flag | memory_flag) == 0x2100
    assert APP not in sessions["etwmeter"]["providers"] and DNS in sessions["etwmeter"]["providers"]
    host.emit(read)
    agent.wait_for("process_disk_io_bytes_total", 1024)

    reload(host, "dns", "disk")
    assert host.sessions()["etwmeter-kernel"]["flags"] & (disk_flag | memory_flag) == disk_flag
    assert len(host.calls("StartTraceW")) == starts


def test_a_refusal_changes_nothing(host):
    host.register(APP)
    agent = Agent(host, counting_app())
    host.emit(APP, 1, level=4, keywords=1, count=2)
    bigger = {"etwmeter": {"buffer_size": "1MiB"}}
    assert "session 'etwmeter': changing 'buffer_size' needs a restart" in reload(
        host, counting_app(), sessions=bigger, expect=2)

    host.fail("StartTraceW", 1450, times=None)
    assert "cannot start session 'etwmeter-kernel'" in reload(host, "disk", "dns", expect=2)
    host.heal()

    otlp = {"endpoint": "http://127.0.0.1:1", "queue_dir": "c.yaml"}
    assert "refused" in reload(host, "disk", "dns", exporters={"otlp": otlp}, expect=2)
    assert set(host.sessions()) == {"etwmeter"}
    host.emit(APP, 1, level=4, keywords=1)
    assert agent.wait_for("n_total", 3).sum(SUCCESSFUL) == 0

    # The flag still wins over the file.
    reload(host, counting_app(), exporters={"prometheus": {"listen": f"127.0.0.1:{free_port()}"}})
    assert agent.wait_for(SUCCESSFUL, 1).sum("n_total") == 3


def test_memory_stays_flat(host):
    host.register(APP)
    agent = Agent(host, counting_app())
    heaps = []
    for _ in range(5):
        reload(host, counting_app(), "process", "dotnet")
        reload(host, counting_app())
        page = agent.wait_for("etwmeter_pack_up", 1)
        heaps.append(page.sum("etwmeter_memory_heap_bytes"))
    # Loading one configuration takes far more than this.
    assert min(heaps[-2:]) - min(heaps[:2]) < 64 * 1024, heaps
