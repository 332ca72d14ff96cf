"""The installer, under Wine's msiexec."""

import sys

import pytest

from backends import prometheus
from conftest import WINDOWS_BUILD
from live_agent import APP
from processes import ROOT, run
from service_host import SERVICE_KEY, registry, windows_path, wine

sys.path.append(str(ROOT / "scripts"))
import msi  # noqa: E402

WHEN = 1_700_000_000
INSTALL_FAILURE = 1603 % 256
FAILED_ACTION = 1627 % 256  # Wine's answer where Windows gives 1603.
PROPERTIES = ["PACKS=process,httpsys", "LISTEN=127.0.0.1:0"]

# As Notepad saves it.
EDITED = (
    "\ufeffpacks: [mine.yaml]\r\nexporters: {prometheus: {listen: '127.0.0.1:0'}} # Zoë"
).encode()
PACK = f"""\
pack: mine
providers: {{p: {{name: {APP}, level: 4, any: 1}}}}
metrics: [{{counter: n, from: p/1}}]
"""


@pytest.fixture(scope="module")
def installers(tmp_path_factory):
    folder = tmp_path_factory.mktemp("msi")
    (folder / "doc/docs").mkdir(parents=True)
    (folder / "doc/docs/page.md").write_text("A page\n")
    run("x86_64-w64-mingw32-strip", WINDOWS_BUILD, "-o", folder / "etwmeter.exe")
    for version in "1.0.0", "1.0.1":
        msi.build(folder / f"{version}.msi", folder / "etwmeter.exe", folder / "doc", version, WHEN)
    return folder / "1.0.0.msi", folder / "1.0.1.msi"


def msiexec(action, installer, *properties, **options):
    return wine("msiexec", action, windows_path(installer), "/qn", *properties, **options)


def test_install_edit_upgrade_repair_uninstall(service_machine, installers):
    machine, (old, new) = service_machine, installers
    machine.host.register(APP)
    msiexec("/i", old, *PROPERTIES)
    assert (machine.host.folder / "doc/docs/page.md").exists()
    with prometheus(machine.port) as server:
        packs = {labels["pack"] for labels, _ in server.wait_until("etwmeter_pack_up")}
    assert packs == {"process", "httpsys"}

    (machine.home / "mine.yaml").write_text(PACK)
    machine.config.write_text("packs: [process]\nexporter: {}\n")
    assert "etwmeter.yaml:2:1: unknown key" in machine.service("reload", expect=2).stderr
    assert "reload refused" in machine.service("status").stdout
    machine.wait_for("etwmeter_config_last_reload_successful", 0)
    machine.wait_for("etwmeter_pack_up", 1, pack="httpsys")

    machine.config.write_bytes(EDITED)
    assert machine.service("reload").stdout.startswith("reloaded")
    machine.host.emit(APP, 1, level=4, keywords=1, count=3)
    with prometheus(machine.port) as server:
        server.wait_until("n_total == 3")
        assert [labels["pack"] for labels, _ in server.query("etwmeter_pack_up")] == ["mine"]
    assert machine.log.count(" starts with ") == 1

    for step in ("/i", new, *PROPERTIES), ("/i", new, "REINSTALL=ALL", "REINSTALLMODE=amus"):
        wine("reg", "add", SERVICE_KEY, "/v", "Custom", "/d", "kept", "/f")
        starts = machine.log.count(" starts with ")
        msiexec(*step)
        assert machine.log.count(" starts with ") == starts + 1
        assert machine.config.read_bytes() == EDITED
        machine.host.emit(APP, 1, level=4, keywords=1, count=2)
        machine.wait_for("n_total", 2)

    # Only a repair can show this: Wine does not tell the old version that it is being upgraded.
    assert registry(SERVICE_KEY)["Custom"] == "kept"

    msiexec("/i", old, expect=INSTALL_FAILURE)
    machine.service("status")

    msiexec("/x", new)
    assert machine.host.sessions() == {}
    assert registry(SERVICE_KEY) is None
    assert sorted(path.name for path in machine.host.folder.iterdir()) == ["etwsim.page", "tdh.dll"]
    assert machine.config.read_bytes() == EDITED


@pytest.mark.parametrize("wrong, cause", [
    ("PACKS=dsik", "'disk'"), ("LISTEN=nowhere", "HOST:PORT")])
def test_wrong_property_installs_nothing(service_machine, installers, wrong, cause):
    """Wine prints what goes to the Event Log, which is all that an operator gets to see."""
    done = msiexec("/i", installers[0], wrong, expect=FAILED_ACTION,
                   env={"WINEDEBUG": "-all,err+eventlog"})
    events = "".join(line for line in done.stderr.splitlines() if ":eventlog:" in line)
    assert "'service install' failed" in events and cause in events, done.stderr
    assert registry(SERVICE_KEY) is None
    assert service_machine.home.exists() and not service_machine.config.exists()


def test_firewall_rule_is_asked_for_only_on_request(service_machine, installers):
    """Wine's netsh does nothing, so this sees only what it is told."""
    def netsh_calls(*args):
        done = wine("msiexec", *args, "/qn", env={"WINEDEBUG": "-all,fixme+netsh"})
        return [line for line in done.stderr.splitlines() if "advfirewall" in line]

    package = windows_path(installers[0])
    tried, cleared, added = netsh_calls("/i", package, *PROPERTIES, "FIREWALL=10.1.0.0/16")
    assert "enable=no" in tried and 'L"delete"' in cleared and "enable=no" not in added
    assert 'L"add"' in added and "remoteip=10.1.0.0/16" in added and "etwmeter.exe" in added
    [removed] = netsh_calls("/x", package)
    assert 'L"delete"' in removed

    assert netsh_calls("/i", package, *PROPERTIES) == []
    msiexec("/x", installers[0])
