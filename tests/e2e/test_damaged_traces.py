"""Input that is no trace is refused in one line; a damaged trace gives what is intact."""

import json
import lzma
import random
import re
import struct
from collections import namedtuple

import pytest

BUFFER_HEADER = 72
Buffer = namedtuple("Buffer", "start end records_end")


def buffers(data):
    found, start = [], 0
    while start < len(data):
        size, used = struct.unpack_from("<I44xI", data, start)
        found.append(Buffer(start, start + size, start + used))
        start += size
    return found


def records(data, buffer):
    """The (start, end) of each record of an uncompressed buffer."""
    found, start = [], buffer.start + BUFFER_HEADER
    while start < buffer.records_end:
        is_kernel = data[start + 2] in (0x01, 0x02, 0x10, 0x11)
        (size,) = struct.unpack_from("<H", data, start + (4 if is_kernel else 0))
        found.append((start, start + size))
        start += (size + 7) // 8 * 8
    return found


def all_records(data):
    return [record for buffer in buffers(data) for record in records(data, buffer)]


def overwrite(data, offset, patch):
    return data[:offset] + patch + data[offset + len(patch):]


@pytest.fixture(params=["summary", "replay"])
def command(request):
    return request.param


@pytest.fixture
def read(etwmeter, command, tmp_path):
    """read(data): the number of events that the command counts in these bytes, and its stderr."""
    def run(data, expect=3):
        path = tmp_path / "damaged.etl"
        path.write_bytes(data)
        if command == "summary":
            done = etwmeter("summary", "--format", "json", path, expect=expect)
            return json.loads(done.stdout)["records"], done.stderr
        done = etwmeter("replay", path, expect=expect)
        count = re.search(r'^etwmeter_events_total\{.*"damaged.etl".*\} (\d+)$', done.stdout, re.M)
        return int(count[1]), done.stderr

    return run


@pytest.fixture(params=["demo", "httpsys-server-win7"])
def plain(request, demo_trace):
    """The bytes of an uncompressed trace."""
    if request.param == "demo":
        return demo_trace.read_bytes()
    return request.getfixturevalue("trace")(request.param).read_bytes()


def assert_refused(done, path, cause):
    assert done.stdout == ""
    (line,) = done.stderr.splitlines()
    assert str(path) in line
    assert cause in line.replace(str(path), "")


@pytest.mark.parametrize("make, cause", [
    (lambda trace: b"", "empty"),
    (lambda trace: b"time,event\r\n" * 100, "not an .etl trace"),
    (lambda trace: bytes(100000), "not an .etl trace"),
    (lambda trace: trace[:200], "incomplete"),
    (lzma.compress, "xz -d"),
], ids=["empty", "text", "zeros", "half-a-header", "xz"])
def test_other_content_is_refused(etwmeter, command, demo_trace, tmp_path, make, cause):
    path = tmp_path / "input.etl"
    path.write_bytes(make(demo_trace.read_bytes()[:65536]))
    assert_refused(etwmeter(command, path, expect=1), path, cause)


def test_event_log_is_refused(etwmeter, command, shared, tmp_path):
    path = tmp_path / "input"
    path.write_bytes(lzma.decompress((shared / "etl/httpsys-server-win7.evtx.xz").read_bytes()))
    assert_refused(etwmeter(command, path, expect=1), path, ".evtx")


def test_folder_is_refused(etwmeter, command, tmp_path):
    assert_refused(etwmeter(command, tmp_path, expect=1), tmp_path, "folder")


def test_missing_file_is_refused_even_after_a_good_one(etwmeter, command, demo_trace, tmp_path):
    path = tmp_path / "absent.etl"
    assert_refused(etwmeter(command, demo_trace, path, expect=1), path, "no such file")


def test_same_file_twice_is_refused(etwmeter, command, demo_trace, tmp_path):
    link = tmp_path / "link.etl"
    link.symlink_to(demo_trace)
    assert_refused(etwmeter(command, demo_trace, link, expect=2), link, "same file")


def test_cut_in_a_record(read, plain):
    start, _ = records(plain, buffers(plain)[5])[7]
    count, stderr = read(plain[:start + 10])
    assert count == sum(end <= start for _, end in all_records(plain))
    assert f"damaged.etl: offset {start}: the file is cut short" in stderr


def test_cut_between_buffers(read, plain):
    cut = buffers(plain)[5].start
    count, stderr = read(plain[:cut])
    assert count == sum(end <= cut for _, end in all_records(plain))
    assert f"offset {cut}" in stderr
    assert f"5 of its {len(buffers(plain))} buffers" in stderr


@pytest.mark.parametrize("patch", [b"\xff" * 4, bytes(BUFFER_HEADER)], ids=["size", "zeros"])
def test_bad_buffer_header_costs_that_buffer(read, plain, patch):
    victim = buffers(plain)[5]
    count, stderr = read(overwrite(plain, victim.start, patch))
    assert count == len(all_records(plain)) - len(records(plain, victim))
    assert f"damaged.etl: offset {victim.start}" in stderr
    assert f"skipped {victim.end - victim.start} bytes" in stderr


def test_bad_record_costs_the_rest_of_its_buffer(read, plain):
    lost = records(plain, buffers(plain)[5])[7:]
    count, stderr = read(overwrite(plain, lost[0][0] + 2, b"\x7f"))
    assert count == len(all_records(plain)) - len(lost)
    assert f"damaged.etl: offset {lost[0][0]}" in stderr


def test_unused_space_at_the_end_is_no_damage(read, plain):
    count, _ = read(plain + bytes(100000), expect=0)
    assert count == len(all_records(plain))


def test_cut_compressed_buffer_gives_its_first_records(read, trace, expected):
    data = trace("pktmon-16mb-buffers").read_bytes()
    last = buffers(data)[-1]
    without, _ = read(data[:last.start])
    count, stderr = read(data[:(last.start + last.end) // 2])
    assert without < count < expected("pktmon-16mb-buffers")["records"]["total"]
    assert f"damaged.etl: offset {last.start}: the file is cut short" in stderr


def test_compressed_buffer_is_found_after_a_bad_header(read, trace):
    data = trace("rpc-embedded-schema").read_bytes()
    victim = buffers(data)[3]
    without, _ = read(data[:victim.start] + data[victim.end:])
    count, stderr = read(overwrite(data, victim.start, b"\xff" * 4))
    assert count == without
    assert f"skipped {victim.end - victim.start} bytes" in stderr


@pytest.mark.parametrize("name", [
    "httpsys-server-win7", "rpc-embedded-schema", "tracelogging-primitive-types", "clr-gc-small",
])
def test_random_damage_ends_with_a_result(read, trace, expected, name):
    data = trace(name).read_bytes()
    facts = expected(name)["records"]
    for seed in range(10):
        chance, damaged = random.Random(seed), bytearray(data)
        for _ in range(30):
            buffer = chance.choice(buffers(data)[1:])
            place = chance.randrange(buffer.start, min(buffer.end, buffer.records_end))
            damaged[place] = chance.randrange(256)
        count, _ = read(damaged, expect=(0, 3))
        assert facts["in_first_buffer"] <= count <= facts["total"], f"seed {seed}"
