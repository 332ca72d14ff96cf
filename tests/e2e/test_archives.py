"""Traces in zip and gzip archives, which Python's own modules write, and NAME.kernel.etl."""

import gzip
import json
import os
import shutil
import zipfile
import zlib
from pathlib import Path

import pytest

from made_archives import changed, in_directory, zipped
from processes import run, wait_until

WEB = "httpsys-server-win7"


@pytest.fixture
def web(trace):
    return trace(WEB).read_bytes()


@pytest.fixture
def summary(etwmeter, tmp_path):
    """Returns the summary of bytes and the messages. Nothing may stay in the temporary folder."""
    def run(data, expect=0, name="a.etl.zip"):
        (tmp_path / name).write_bytes(data)
        (tmp_path / "tmp").mkdir(exist_ok=True)
        done = etwmeter("summary", "--format", "json", name, expect=expect, cwd=tmp_path,
                        env={"TMPDIR": str(tmp_path / "tmp")})
        assert not list((tmp_path / "tmp").iterdir())
        return json.loads(done.stdout or "null"), done.stderr
    return run


layouts = pytest.mark.parametrize("layout", [
    pytest.param({"method": method, "piped": piped, "wide": wide}, id=f"{method}-{piped}-{wide}")
    for method in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED)
    for piped in (False, True) for wide in (False, True)])


@layouts
def test_every_trace_of_a_zip_is_read(summary, trace, web, expected, tmp_path, layout):
    members = {"symbols/a.pdb/1/a.pdb": zipped({"inner.etl": web}), "empty/": b"",
               "../../Web.ETL": web, "__MACOSX/._Web.ETL": b"x", "log.txt": b"text",
               "C:\\b.etl": trace("clr-rundown").read_bytes()}
    archive = zipped(members, comment=b"note", **layout)
    whole, messages = summary(archive, name="any.name")
    assert messages == ""
    assert whole["records"] == sum(expected(n)["records"]["total"] for n in (WEB, "clr-rundown"))
    assert sorted(os.listdir(tmp_path)) == ["any.name", "tmp"]

    without_directory, messages = summary(archive[:-30], expect=3)
    assert without_directory == whole
    assert "cut short" in messages


@layouts
def test_cut_zip_gives_what_is_intact(summary, web, layout):
    archive = zipped({"a.pdb": b"symbols", "a.etl": web}, **layout)
    cut = archive[:len(archive) // 2]
    start = cut.index(b"a.etl") + len("a.etl") + (20 if layout["wide"] else 0)
    intact = zlib.decompressobj(-15).decompress(cut[start:]) if layout["method"] else cut[start:]
    found, messages = summary(cut, expect=3)
    assert found == summary(intact, expect=3)[0]
    assert "the archive is cut short" in messages and "a.etl.zip:a.etl: offset" in messages


@pytest.mark.parametrize("pack", [
    gzip.compress,
    lambda data: b"".join(map(gzip.compress, [data[:10], b"", data[10:200000], data[200000:]])),
    lambda data: gzip.compress(data) + bytes(100000),
], ids=["plain", "members", "padded"])
def test_gzip(summary, web, pack):
    assert summary(pack(web), name="a.etlgz") == summary(web, name="a.etl")


def test_cut_gzip_gives_what_is_intact(summary, web):
    cut = gzip.compress(web)[:20000]
    found, messages = summary(cut, expect=3)
    assert found == summary(zlib.decompressobj(31).decompress(cut), expect=3)[0]
    assert "the archive is cut short" in messages


def test_large_empty_buffers_are_no_bomb(summary, trace, expected):
    archive = zipped({"a.etl": trace("pktmon-16mb-buffers").read_bytes() + bytes(48 << 20)})
    assert len(archive) < (48 << 20) / 500
    assert summary(archive)[0]["records"] == expected("pktmon-16mb-buffers")["records"]["total"]


def test_checksums_are_checked(summary, web):
    packed = gzip.compress(web)
    stored = zipped({"a.etl": web}, zipfile.ZIP_STORED)
    for archive in changed(packed, len(packed) - 8, b"1234"), changed(stored, 35 + 8000, b"1234"):
        assert "checksum does not match" in summary(archive, expect=3)[1]


def test_member_that_is_no_trace_is_skipped_and_reported(summary, web):
    found, messages = summary(zipped({"bad\x1b.etl": b"text", "a.etl": web}), expect=3)
    assert found == summary(web)[0]
    assert "bad?.etl" in messages and "not an .etl trace" in messages


@pytest.mark.parametrize("pack, cause", [
    (lambda data: in_directory(zipped({"a.etl": data}), 8, b"\1"), "a.etl: it is encrypted"),
    (lambda data: zipped({"a.etl": data}, zipfile.ZIP_BZIP2), "method 12"),
    (lambda data: zipped({"a.txt": data}), "holds no .etl file"),
    (lambda data: zipped({}), "empty"),
    (lambda data: zipped({"a.etl": data})[:40], "cut short"),
])
def test_refusals(summary, web, pack, cause):
    found, messages = summary(pack(web), expect=1)
    assert found is None and messages.count("\n") == 1
    assert "a.etl.zip" in messages and cause in messages


def test_sessions_are_named_as_if_unpacked(etwmeter, web, tmp_path):
    files = {"web.etl": web, "web.etl.gz": gzip.compress(web), "web.etlgz": gzip.compress(web),
             "x.zip": zipped({"folder/web.etl": web})}
    sessions = set()
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
        page = etwmeter("replay", "--pack", "httpsys", tmp_path / name).stdout
        sessions.add(tuple(line for line in page.splitlines() if 'session="web.etl"' in line))
    assert len(sessions) == 1 and sessions != {()}
    assert "count twice" in etwmeter("summary", "x.zip", "./x.zip", cwd=tmp_path, expect=2).stderr


def test_unpacked_copy_has_no_name_while_it_is_read(etwmeter, web, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(web))
    (tmp_path / "tmp").mkdir()
    running = etwmeter.start("replay", "--speed", "0.001", tmp_path / "a.gz",
                             env={"TMPDIR": str(tmp_path / "tmp")})

    def unnamed():
        return [link for link in Path(f"/proc/{running.process.pid}/fd").iterdir()
                if os.path.realpath(link).startswith(str(tmp_path / "tmp"))
                and link.stat().st_size == len(web)]

    wait_until(unnamed, "the unpacked copy")
    [status] = [link.stat() for link in unnamed()]
    assert (status.st_nlink, status.st_mode & 0o777) == (0, 0o600)


def test_missing_temporary_folder_is_named(etwmeter, web, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(web))
    done = etwmeter("summary", tmp_path / "a.gz", env={"TMPDIR": f"{tmp_path}/absent"}, expect=1)
    assert f"temporary folder {tmp_path}/absent" in done.stderr


def test_full_temporary_folder_is_named(etwmeter, web, tmp_path):
    (tmp_path / "a.gz").write_bytes(gzip.compress(web))
    done = run("sh", "-c", 'trap "" XFSZ; ulimit -f 100; exec "$0" summary a.gz', etwmeter.path,
               cwd=tmp_path, env={"TMPDIR": tmp_path}, expect=1)
    assert f"temporary folder {tmp_path}: file too large" in done.stderr


def test_windows_build_reads_archives(etwmeter_exe, web, expected, tmp_path):
    (tmp_path / "a.etl.zip").write_bytes(zipped({"a.etl": web}))
    done = etwmeter_exe("summary", "--format", "json", "a.etl.zip", cwd=tmp_path)
    assert json.loads(done.stdout)["records"] == expected(WEB)["records"]["total"]


@pytest.mark.parametrize("kernel", ["run.kernel.etl", "RUN.Kernel.ETL"])
def test_kernel_file_is_picked_up_once(etwmeter, trace, expected, tmp_path, kernel):
    shutil.copy(trace(WEB), tmp_path / "run.etl")
    shutil.copyfile(trace("classic-process-v2-32bit"), tmp_path / kernel)
    total = sum(expected(name)["records"]["total"] for name in (WEB, "classic-process-v2-32bit"))
    for names, lines in (["run.etl"], 1), ([tmp_path / "run.etl"], 1), ([kernel, "./run.etl"], 0):
        done = etwmeter("summary", "--format", "json", *names, cwd=tmp_path)
        assert json.loads(done.stdout)["records"] == total
        assert done.stderr.count(kernel) == done.stderr.count("\n") == lines

    (tmp_path / "link.txt").symlink_to(kernel)
    for output in kernel, "link.txt":
        done = etwmeter("summary", "run.etl", "-o", output, cwd=tmp_path, expect=2)
        assert "is an input" in done.stderr
