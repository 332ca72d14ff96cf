"""An installed etwmeter works away from the checkout, with nothing but its built-in packs."""

import re
import shutil

import pytest

from processes import ROOT, Program, run

pytestmark = pytest.mark.install

BUILD_TIMEOUT = 1800


def assert_replays(executable, demo_trace, folder):
    shutil.copy(demo_trace, folder / "demo.etl")
    output = Program(executable, [])("replay", "demo.etl", cwd=folder).stdout
    counts = re.findall(r"^http_server_request_duration_seconds_count\b.* (\d+)$", output, re.M)
    assert sum(map(int, counts)) > 0, output


def assert_documented(prefix):
    docs = prefix / "share/doc/etwmeter"
    for name in ("LICENSE", "README.md", "docs/building.md", "config/etwmeter.yaml",
                 "config/packs/httpsys.yaml", "config/editor/pack.schema.json",
                 "config/editor/config.schema.json"):
        assert (docs / name).stat().st_size > 0
    notices = (docs / "THIRD_PARTY_NOTICES.md").read_text(encoding="utf-8")
    for words in ("Daniel Stenberg", "Thai Open Source Software Center", "libuv project",
                  "Kirill Simonov", "Fedor Indutny", "Apache License", "Dave Benson",
                  "Jean-loup Gailly"):
        assert words in notices


@pytest.fixture(scope="module")
def archives():
    # A pin that has left Debian must stop a release, but not the tests.
    done = run(ROOT / "dev", "package", env={"ETWMETER_RELEASE": "0"}, timeout=BUILD_TIMEOUT)
    return [ROOT / line for line in done.stdout.splitlines() if line.startswith("build/dist/")]


@pytest.mark.parametrize("ending, executable", [
    ("-linux-*.tar.gz", "etwmeter"),
    pytest.param("-windows-*.zip", "etwmeter.exe", marks=pytest.mark.wine),
])
def test_archive(archives, ending, executable, demo_trace, tmp_path):
    [archive] = [path for path in archives if path.match(f"etwmeter-*{ending}")]
    run("cmake", "-E", "tar", "xf", archive, cwd=tmp_path)
    [prefix] = tmp_path.iterdir()

    assert_replays(prefix / "bin" / executable, demo_trace, tmp_path)
    assert_documented(prefix)


def test_fresh_clone(demo_trace, tmp_path):
    if not (ROOT / ".git").exists():
        pytest.skip("the sources are not a git repository")
    clone, prefix = tmp_path / "clone", tmp_path / "prefix"
    run("git", "clone", ROOT, clone)
    for step in (["--preset", "linux"], ["--build", "--preset", "linux", "--target", "etwmeter"],
                 ["--install", "build/linux", "--prefix", prefix]):
        run("cmake", *step, cwd=clone, timeout=BUILD_TIMEOUT)
    shutil.rmtree(clone)

    assert_replays(prefix / "bin/etwmeter", demo_trace, tmp_path)
    assert_documented(prefix)
