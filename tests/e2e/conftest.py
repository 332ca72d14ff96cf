"""Fixtures of the end-to-end tests.

ETWMETER                 the Linux executable (build/linux/etwmeter); demo_trace lies beside it
ETWMETER_EXE             the Windows executable (build/windows/etwmeter.exe)
ETWMETER_ETWSIM          the folder of the simulator's DLL (tests/etwsim in that build)
ETWMETER_SHARED          the folder of real traces and manifests (../shared)
ETWMETER_REQUIRE_SHARED  1 makes tests fail, rather than skip, without that folder
"""

import contextlib
import hashlib
import json
import lzma
import os
import shutil
import tempfile
from pathlib import Path

import pytest

from etwsim import Host
from made_trace import write_trace
from otlp_rig import open_rig
from processes import ROOT, Program, run
from service_host import service_host


def path_setting(name, default):
    return Path(os.environ.get(name) or default).resolve()


LINUX_BUILD = path_setting("ETWMETER", ROOT / "build/linux/etwmeter")
WINDOWS_BUILD = path_setting("ETWMETER_EXE", ROOT / "build/windows/etwmeter.exe")
ETWSIM = path_setting("ETWMETER_ETWSIM", WINDOWS_BUILD.parent / "tests/etwsim")
SHARED = path_setting("ETWMETER_SHARED", ROOT.parent / "shared")
CACHE = path_setting("ETWMETER_CACHE", path_setting("XDG_CACHE_HOME", Path.home() / ".cache")
                     / "etwmeter")
TRACE_NAMES = sorted(
    path.name.removesuffix(".expected.json") for path in SHARED.glob("etl/*.expected.json")
)


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for item in items:
        if {"etwmeter_exe", "host", "service_machine"} & set(item.fixturenames):
            item.add_marker(pytest.mark.wine)


@pytest.fixture(scope="session", autouse=True)
def own_wine_prefix(tmp_path_factory):
    """A prefix has one service and one agent's lock, so parallel workers cannot share it."""
    if "PYTEST_XDIST_WORKER" not in os.environ:
        yield
        return
    folder = tmp_path_factory.mktemp("wine")
    os.environ["ETWMETER_WINEPREFIX"] = str(folder / "prefix")
    yield
    run(ROOT / "scripts/wine.sh", "--stop")
    shutil.rmtree(folder)


def close_all(started, keep=0):
    with contextlib.ExitStack() as stack:
        for background in started[keep:]:
            stack.callback(background.close)
        del started[keep:]


@pytest.fixture(scope="session")
def started(own_wine_prefix):
    """The background programs. Those that a module's fixture starts last to the end of the run."""
    programs = []
    yield programs
    close_all(programs)


@pytest.fixture(autouse=True)
def close_what_the_test_started(started):
    before = len(started)
    yield
    close_all(started, keep=before)


def built(path, command):
    if not path.exists():
        pytest.fail(f"{path} is missing: run {command}", pytrace=False)
    return path


@pytest.fixture(scope="session")
def etwmeter(started):
    """etwmeter(*args, expect=0, cwd=, env=, timeout=), .start(*args) and .path: see Program."""
    return Program(built(LINUX_BUILD, "./dev build"), started)


@pytest.fixture(scope="session")
def etwmeter_exe(started):
    """The same for the Windows build under Wine. A test that uses it is marked `wine`."""
    return Program(built(WINDOWS_BUILD, "./dev build windows"), started)


@pytest.fixture
def host(started, tmp_path_factory):
    """A fresh simulated Windows host: see Host. A test that uses it is marked `wine`, and fails
    if a program misused ETW."""
    built(ETWSIM / "tdh.dll", "cmake --build --preset windows")
    before = len(started)
    with contextlib.closing(Host(tmp_path_factory.mktemp("host"), WINDOWS_BUILD, ETWSIM,
                                 started)) as simulated:
        yield simulated
        close_all(started, keep=before)
        assert simulated.violations() == []


@pytest.fixture
def service_machine(started):
    """A simulated host with nothing installed yet: see ServiceHost."""
    built(ETWSIM / "tdh.dll", "cmake --build --preset windows")
    with service_host(WINDOWS_BUILD, ETWSIM, started) as machine:
        yield machine


@pytest.fixture(scope="session")
def shared():
    if not TRACE_NAMES:
        reason = f"the real traces are absent: no {SHARED}/etl"
        if os.environ.get("ETWMETER_REQUIRE_SHARED") == "1":
            pytest.fail(reason, pytrace=False)
        pytest.skip(reason)
    return SHARED


@pytest.fixture(params=TRACE_NAMES or ["absent"])
def trace_name(request, shared):
    """Each real trace in turn. With none there, one case is left to skip or fail."""
    return request.param


@pytest.fixture(scope="session")
def expected(shared):
    """expected(name): the contents of NAME.expected.json."""
    return lambda name: json.loads((shared / "etl" / f"{name}.expected.json").read_bytes())


def unpack(packed, path):
    path.parent.mkdir(parents=True, exist_ok=True)
    with lzma.open(packed) as source:
        with tempfile.NamedTemporaryFile(dir=path.parent, delete=False) as partial:
            shutil.copyfileobj(source, partial)
    os.chmod(partial.name, 0o444)
    os.replace(partial.name, path)


@pytest.fixture(scope="session")
def trace(shared, expected):
    """trace(name): the path of the raw NAME.etl. Copy it before changing it."""
    checked = {}

    def find(name):
        if name not in checked:
            sha256 = expected(name)["sha256"]
            path = shared / "etl" / f"{name}.etl"
            if not path.exists():
                packed, path = f"{path}.xz", CACHE / "traces" / sha256[:16] / path.name
                if not path.exists():
                    unpack(packed, path)
            assert hashlib.sha256(path.read_bytes()).hexdigest() == sha256, f"{path} has changed"
            checked[name] = path
        return checked[name]

    return find


@pytest.fixture(scope="session")
def demo_trace(tmp_path_factory):
    """The path of the synthetic trace that ./dev demo replays."""
    path = tmp_path_factory.mktemp("demo") / "demo.etl"
    run(built(LINUX_BUILD.with_name("demo_trace"), "./dev build"), path)
    return path


@pytest.fixture
def made(tmp_path):
    """made(*events): a trace in which the nth event, from 1, comes after n seconds."""
    return lambda *events: write_trace(tmp_path / "made.etl", events)


@pytest.fixture
def rig(etwmeter, demo_trace, tmp_path):
    """Replays of the demo's trace to a scripted OTLP receiver: see Rig."""
    with open_rig(etwmeter, demo_trace, tmp_path) as opened:
        yield opened


@pytest.fixture(scope="module")
def browser():
    """Headless Chromium: see Browser."""
    from browser import open_browser  # Only the tests of pages need Selenium.
    with open_browser() as opened:
        yield opened
