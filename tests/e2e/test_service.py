"""The service, under Wine's service manager."""

import hashlib
import json
import re
import socket
import struct
from collections import ChainMap

import pytest

from backends import collector
from live_agent import APP, counting_app
from otlp_json import pack_points
from processes import ROOT, wait_until
from service_host import SERVICE_KEY, registry, wine

SOURCE_KEY = r"HKLM\SYSTEM\CurrentControlSet\Services\EventLog\Application\etwmeter"
RESTART = 1  # SC_ACTION_RESTART
LISTEN = ["--listen", "127.0.0.1:0"]


@pytest.fixture
def machine(service_machine):
    service_machine.host.program()
    return service_machine


def use_pack(machine, path="mine.yaml"):
    (machine.home / path).write_text(json.dumps({"pack": "mine", **counting_app()}))
    machine.config.write_text(json.dumps({
        "packs": [{"file": path}], "exporters": {"prometheus": {"listen": "127.0.0.1:0"}}}))


def test_needs_windows(etwmeter):
    assert "needs Windows" in etwmeter("service", "status", expect=2).stderr


def test_service_sid_is_the_one_that_windows_derives():
    def sid(name):
        digest = hashlib.sha1(name.upper().encode("utf-16-le")).digest()
        return "S-1-5-80-" + "-".join(map(str, struct.unpack("<5I", digest)))

    published = "S-1-5-80-956008885-3418522649-1831038044-1853292631-2271478464"
    assert sid("TrustedInstaller") == published
    assert f'"{sid("etwmeter")}"' in (ROOT / "agent/service/trust.h").read_text()


def test_life_cycle(machine):
    assert "not installed" in machine.service("status", expect=1).stderr
    machine.service("install", *LISTEN)
    settings = registry(SERVICE_KEY)
    assert settings["ImagePath"] == r'"C:\Program Files\etwmeter\etwmeter.exe" service run'
    assert (settings["Start"], settings["ObjectName"]) == ("0x2", "LocalSystem")
    assert registry(SOURCE_KEY)["EventMessageFile"].endswith("etwmeter.exe")
    recovery = ChainMap(*machine.host.calls("ChangeServiceConfig2W"))
    assert recovery["actions"] == [(RESTART, 5000), (RESTART, 15000), (RESTART, 60000)]
    assert recovery["also_after_an_exit"]
    assert "the service is stopped" in machine.service("status", expect=1).stderr

    use_pack(machine)
    machine.host.register(APP)
    machine.service("start")
    machine.service("start")
    machine.host.wait_for_consumers()
    machine.host.emit(APP, 1, level=4, keywords=1, count=3)
    machine.wait_for("n_total", 3)
    assert "running as process" in machine.service("status").stdout

    machine.service("stop")
    assert machine.host.sessions() == {}
    assert re.search(r"^\d{4}-\d\d-\d\dT\S+Z stopped$", machine.log, re.M)

    machine.service("uninstall")
    assert registry(SOURCE_KEY) is None
    assert "not installed" in machine.service("start", expect=1).stderr
    assert machine.config.exists()


def test_stop_sends_what_is_left(machine):
    machine.service("install")
    use_pack(machine)
    machine.host.register(APP)
    with collector() as receiver:
        config = json.loads(machine.config.read_text())
        config["exporters"]["otlp"] = {"endpoint": receiver.endpoint, "interval": "1h"}
        machine.config.write_text(json.dumps(config))
        machine.service("start")
        machine.host.wait_for_consumers()
        machine.host.emit(APP, 1, level=4, keywords=1, count=7)
        machine.service("stop")
        wait_until(lambda: (frozenset(), 7) in pack_points(receiver), "the last count")


def test_windows_hears_of_it_before_slow_work(machine):
    machine.service("install", *LISTEN)
    machine.host.delay("StartTraceW", 3, times=1)
    wine("sc", "start", "etwmeter")
    wait_until(lambda: "RUNNING" in wine("sc", "query", "etwmeter").stdout, "the running state")
    assert all(call["result"] is None for call in machine.host.calls("StartTraceW"))


def test_failed_start_says_why(machine):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        machine.service("install", "--listen", address)
        for text in (machine.service("start", expect=1).stderr,
                     machine.service("status", expect=1).stderr, machine.log):
            assert address in text
    assert machine.host.sessions() == {}

    machine.config.write_text("packs:\n  - proces\n")
    assert "etwmeter.yaml:2" in machine.service("start", expect=1).stderr
    machine.config.write_text("")
    assert "etwmeter.yaml is empty" in machine.service("start", expect=1).stderr


@pytest.mark.parametrize("flags, cause", [
    (["--pack", "process,dsik"], "disk"),
    (["--listen", "nowhere"], "nowhere"),
    (["--otlp", "ftp://127.0.0.1"], "endpoint"),
])
def test_wrong_flag_installs_nothing(machine, flags, cause):
    assert cause in machine.service("install", *flags, expect=2).stderr
    assert not machine.config.exists()
    assert registry(SERVICE_KEY) is None


def test_install_takes_a_pack_file_from_another_folder(machine):
    pack = machine.exe.parent / "my pack, 2.yaml"
    pack.write_text(json.dumps({"pack": "mine", **counting_app()}))
    machine.service("install", "--pack", pack.name, *LISTEN, cwd=pack.parent)
    machine.service("start")
    machine.wait_for("etwmeter_pack_up", 1, pack="mine")


def test_second_install_keeps_files_and_settings(machine):
    machine.service("install", "--pack", "process, disk", "--otlp", "http://127.0.0.1:1/${a}")
    before = machine.config.read_bytes()
    assert b'- "process"\r\n  - "disk"' in before and b"/$${a}" in before
    wine("reg", "add", SERVICE_KEY, "/v", "Custom", "/d", "kept", "/f")

    assert "stays as it is" in machine.service("install", "--pack", "net").stderr
    assert machine.config.read_bytes() == before
    assert registry(SERVICE_KEY)["Custom"] == "kept"


def test_folder_that_someone_made_first(machine, tmp_path):
    machine.home.mkdir()
    machine.home.chmod(0o777)
    refusal = machine.service("install", expect=2).stderr
    assert r"C:\ProgramData\etwmeter: Everyone can change it" in refusal

    machine.home.rmdir()
    machine.home.symlink_to(tmp_path)
    assert "junction" in machine.service("install", expect=2).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("writable", ["", "etwmeter.yaml", "logs", "packs", "packs/mine.yaml"])
def test_refuses_what_others_can_write(machine, writable):
    machine.service("install")
    (machine.home / "packs").mkdir()
    use_pack(machine, "packs/mine.yaml")
    (machine.home / writable).chmod(0o777)

    name = (machine.home / writable).name
    assert f"{name}: Everyone can change it" in machine.service("start", expect=1).stderr
    assert machine.host.calls("StartTraceW") == []


@pytest.mark.parametrize("exporter", [
    {"file": {"path": "open/logs.json"}},
    {"file": {"path": "open/new/logs.json"}},
    {"otlp": {"endpoint": "http://127.0.0.1:1", "queue_dir": "open/queue"}},
], ids=["logs", "logs in a new folder", "queue"])
def test_writes_nowhere_that_others_can(machine, exporter):
    machine.service("install")
    use_pack(machine)
    (machine.home / "open").mkdir()
    (machine.home / "open").chmod(0o777)
    machine.service("start")
    port, config = machine.port, json.loads(machine.config.read_text())
    config["exporters"] |= exporter
    machine.config.write_text(json.dumps(config))

    assert "open: Everyone can change it" in machine.service("reload", expect=2).stderr
    machine.wait_for("etwmeter_pack_up", 1)
    assert machine.port == port
    machine.service("stop")
    assert "open: Everyone can change it" in machine.service("start", expect=1).stderr
    assert list((machine.home / "open").iterdir()) == []


def test_refuses_a_program_that_others_can_replace(machine):
    machine.exe.chmod(0o777)
    assert "under Program Files" in machine.service("install", expect=2).stderr


def test_uninstall_stops_what_a_killed_service_left(machine):
    machine.service("install", *LISTEN)
    machine.service("start")
    machine.host.wait_for_consumers(2)
    pid = re.search(r"process (\d+)", machine.service("status").stdout)[1]
    wine("taskkill", "/f", "/pid", pid)
    assert machine.host.sessions() != {}

    machine.service("uninstall")
    assert machine.host.sessions() == {}


def test_run_is_not_for_consoles(machine):
    assert "service manager" in machine.service("run", expect=2).stderr
