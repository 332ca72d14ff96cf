"""The file exporter: log records as JSON lines."""

import json
import os
import re
import shutil
from collections import Counter

import pytest

from exposition import Page, replay
from processes import run
from web_pack import PATHS, REQUESTS, TOTAL_SECONDS, TRACE, web_config


def to_file(folder, path="out.jsonl", **settings):
    return web_config(folder, exporters={"file": {"path": path, **settings}})


def records(*paths):
    return [json.loads(line) for path in paths for line in path.read_bytes().split(b"\n")[:-1]]


def check_rotation(program, path, folder):
    page = replay(program, path, *to_file(folder, "all é.jsonl"))
    everything = records(folder / "all é.jsonl")
    assert Counter(record["body"] for record in everything) == PATHS
    assert sum(row["attributes"]["took"] for row in everything) == pytest.approx(TOTAL_SECONDS)
    assert page.sum("etwmeter_file_accepted_total") == REQUESTS
    assert page.sum("etwmeter_file_delivered_total") == REQUESTS

    program("replay", path, *to_file(folder, max_size="8KiB", keep=2))
    files = sorted(folder.glob("out.*"), reverse=True)
    assert [file.name for file in files] == ["out.jsonl.2", "out.jsonl.1", "out.jsonl"]
    assert all(7000 < file.stat().st_size <= 8192 for file in files[:2])
    newest = records(*files)
    assert newest == everything[-len(newest):]

    program("replay", path, *to_file(folder, "all é.jsonl"))
    assert records(folder / "all é.jsonl") == everything * 2


def test_appends_and_rotates(etwmeter, trace, tmp_path):
    check_rotation(etwmeter, trace(TRACE), tmp_path)


def test_appends_and_rotates_under_wine(etwmeter_exe, trace, tmp_path):
    check_rotation(etwmeter_exe, trace(TRACE), tmp_path)


def test_a_full_disk_leaves_whole_lines_and_counts_the_rest(etwmeter, trace, tmp_path):
    done = run("bash", "-c", 'trap "" XFSZ; ulimit -f 20; exec "$@"', "bash", etwmeter.path,
               "replay", trace(TRACE), *to_file(tmp_path), expect=3)
    page = Page(done.stdout)
    written = len(records(tmp_path / "out.jsonl"))
    assert (tmp_path / "out.jsonl").read_bytes().endswith(b"}\n")
    assert page.sum("etwmeter_file_delivered_total") == written
    assert page.sum("etwmeter_file_dropped_total", reason="write_failed") == REQUESTS - written
    assert f"{REQUESTS - written} of {REQUESTS} log records were not written" in done.stderr


@pytest.mark.parametrize("path, cause", [
    ("copy.etl/out.jsonl", "not a directory"),
    (".", "not a file"),
    ("pipe", "not a file"),
    ("copy.etl", "does not hold JSON lines"),
])
def test_refuses_a_wrong_path_at_start(etwmeter, trace, tmp_path, path, cause):
    os.mkfifo(tmp_path / "pipe")
    shutil.copyfile(trace(TRACE), tmp_path / "copy.etl")
    done = etwmeter("replay", tmp_path / "copy.etl", *to_file(tmp_path, path), expect=2)
    assert f"exporters.file: {tmp_path}" in done.stderr and cause in done.stderr
    for command in "check", "doctor":
        done = etwmeter(command, *to_file(tmp_path, path), expect=2)
        assert re.search(rf":1:\d+: .*{cause}", done.stdout + done.stderr)
    assert (tmp_path / "copy.etl").read_bytes() == trace(TRACE).read_bytes()


@pytest.mark.parametrize("path, cause", [
    ("c.yaml/new/out.jsonl", "its path leads through a file"),
    ("Q:/new/out.jsonl", "there is no drive Q:"),
])
def test_check_on_windows_refuses_a_folder_that_cannot_be_made(etwmeter_exe, tmp_path, path, cause):
    assert cause in etwmeter_exe("check", *to_file(tmp_path, path), expect=2).stderr


def test_makes_its_folder_but_not_for_a_check(etwmeter, trace, tmp_path):
    config = to_file(tmp_path, "new/logs/out.jsonl")
    etwmeter("check", *config)
    assert not (tmp_path / "new").exists()
    etwmeter("replay", trace(TRACE), *config)
    assert (tmp_path / "new/logs/out.jsonl").read_bytes().count(b"\n") == REQUESTS
    etwmeter("check", *config)


@pytest.mark.parametrize("settings, cause", [
    ({}, "'path' is missing"),
    ({"path": "a", "max_size": 100}, "4KiB to 1024GiB"),
    ({"path": "a", "keep": 0}, "1 to 100"),
])
def test_refuses_wrong_settings(etwmeter, tmp_path, settings, cause):
    done = etwmeter("check", *web_config(tmp_path, exporters={"file": settings}), expect=2)
    assert "c.yaml:1:" in done.stderr and cause in done.stderr
