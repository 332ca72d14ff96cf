"""A simulated host on which the service can be installed, in the drive C: of Wine's prefix."""

import contextlib
import os
import re
import shutil
from pathlib import Path

from backends import http_get
from etwsim import Host
from exposition import Page
from processes import ROOT, run, wait_until

SERVICE_KEY = r"HKLM\SYSTEM\CurrentControlSet\Services\etwmeter"


def wine(*command, **options):
    return run(ROOT / "scripts/wine.sh", *command, **options)


def windows_path(path):
    return "Z:" + str(path).replace("/", "\\")


def registry(key):
    """{name: text} of a key's values, or None without the key."""
    done = wine("reg", "query", key, expect=(0, 1))
    values = re.findall(r"^ {4}(\S+) +REG_\w+ +(.*?)\r?$", done.stdout, re.M)
    return dict(values) if done.returncode == 0 else None


class ServiceHost:
    def __init__(self, host, home):
        self.host = host
        self.exe = host.folder / "etwmeter.exe"
        self.home = home
        self.config = home / "etwmeter.yaml"

    def service(self, *args, **options):
        return wine(r"C:\Program Files\etwmeter\etwmeter.exe", "service", *args, **options)

    @property
    def log(self):
        return (self.home / "logs/etwmeter.log").read_text(encoding="utf-8")

    @property
    def port(self):
        return int(re.findall(r"serving https?://127.0.0.1:(\d+)/", self.log)[-1])

    def wait_for(self, name, value, /, **labels):
        def page():
            return Page(http_get(self.port, "/metrics")[1])

        wait_until(lambda: page().sum(name, **labels) == value, f"{name} {labels} to be {value}")


@contextlib.contextmanager
def service_host(exe, tools, started):
    """The simulator's DLL waits in the folder that the MSI installs to."""
    drive = Path(wine("winepath", "C:\\").stdout.strip()).resolve()
    folder, home = drive / "Program Files/etwmeter", drive / "ProgramData/etwmeter"
    folder.mkdir()
    # A coverage build writes to paths without a drive, and a service starts on C:.
    with contextlib.suppress(FileExistsError):
        (drive / ROOT.parts[1]).symlink_to(Path(*ROOT.parts[:2]))
    mask = os.umask(0o022)  # Wine shows a mode as an access list.
    try:
        with contextlib.closing(Host(folder, exe, tools, started)) as host:
            try:
                yield ServiceHost(host, home)
            finally:
                host.run("service", "uninstall")
            assert host.violations() == []
    finally:
        os.umask(mask)
        shutil.rmtree(folder)
        if home.is_symlink():
            home.unlink()
        shutil.rmtree(home, ignore_errors=True)
