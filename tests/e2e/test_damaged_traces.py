"""Input that is no trace is refused in one line; a damaged trace gives what is intact."""

import json
import lzma
import os
import random
import re
import select
import struct
import subprocess
from collections import namedtuple

import pytest

from processes import environment

BUFFER_HEADER = 72
ROUNDS = int(os.environ.get("ETWMETER_DAMAGE_ROUNDS") or 1)
Buffer = namedtuple("Buffer", "start end records_end")


def buffers(data):
    found, start = [], 0
    while start < len(data):
        size, used = struct.unpack_from("<I44xI", data, start)
        if size == 0:  # Space that was never written.
            break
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


def replayed_count(done):
    found = re.search(r'^etwmeter_events_total\{.*"damaged.etl".*\} (\d+)$', done.stdout, re.M)
    return int(found[1])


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
        return replayed_count(done), done.stderr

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


@pytest.fixture
def compare(etwmeter, trace, trace_name):
    """compare(path): how many of its events are those of the real trace, and how many are not."""
    command = [etwmeter.path.with_name("intact_events"), trace(trace_name)]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True,
                          env=environment()) as tool:
        def ask(path):
            print(path, file=tool.stdin, flush=True)
            if not select.select([tool.stdout], [], [], 120)[0]:
                tool.kill()
            intact, changed = map(int, tool.stdout.readline().split())
            return intact, changed

        yield ask
    assert tool.returncode == 0


def count_by_buffer(data, compare, path):
    """Each buffer is read by itself, after the first."""
    first, *others = buffers(data)
    counts = []
    for buffer in [Buffer(0, 0, 0), *others]:
        path.write_bytes(data[:first.end] + data[buffer.start:buffer.end])
        counts.append(compare(path)[0] - sum(counts[:1]))
    return counts


def draw_corruption(chance, data, buffer):
    """The buffer's bytes with scattered changes, or with a run of them overwritten."""
    content = bytearray(data[buffer.start:buffer.end])
    used = min(buffer.end, buffer.records_end) - buffer.start
    span = chance.choice([BUFFER_HEADER, used, used, used])
    if chance.random() < 0.7:
        for _ in range(chance.choice([1, 3, 30, 300])):
            content[chance.randrange(span)] ^= chance.randrange(1, 256)
    else:
        start = chance.randrange(span)
        length = min(chance.choice([4, 64, 4096]), len(content) - start)
        content[start:start + length] = chance.choice(
            [bytes(length), b"\xff" * length, chance.randbytes(length)])
    return content


def test_real_trace_gives_intact_events_or_a_refusal(etwmeter, trace, trace_name, expected, compare,
                                                     tmp_path):
    """ROUNDS corruptions and as many cuts, each replayed with all built-in packs."""
    data, path = trace(trace_name).read_bytes(), tmp_path / "damaged.etl"
    parts, counts = buffers(data), count_by_buffer(data, compare, path)
    total = expected(trace_name)["records"]["total"]
    assert sum(counts) == total
    is_closed = struct.unpack_from("<Q", data, BUFFER_HEADER + 48) != (0,)
    chance = random.Random(trace_name)

    def replay(what):
        done = etwmeter("replay", path, expect=(0, 1, 3))
        intact, changed = compare(path)
        if done.returncode == 1:
            assert_refused(done, path, "open trace")
        else:
            assert replayed_count(done) == intact + changed, what
            assert (f"{path}: offset " in done.stderr) == (done.returncode == 3), what
        return done.returncode, intact, changed

    path.write_bytes(data)
    with path.open("r+b", buffering=0) as file:
        for number in range(ROUNDS):
            index = chance.randrange(len(parts))
            victim, what = parts[index], f"corruption {number}, of buffer {index}"
            os.pwrite(file.fileno(), draw_corruption(chance, data, victim), victim.start)
            code, intact, _ = replay(what)
            # The first buffer holds the file's header, on which all others depend.
            assert intact >= total - counts[index] or (index == 0 and code != 0), what
            os.pwrite(file.fileno(), data[victim.start:victim.end], victim.start)

        for number in reversed(range(ROUNDS)):
            length = int(len(data) * (number + chance.random()) / ROUNDS)
            file.truncate(length)
            code, intact, changed = replay(what := f"cut at {length}")
            assert changed == 0, what
            assert intact >= sum(n for n, part in zip(counts, parts) if part.end <= length), what
            assert code != 1 or length < parts[0].records_end, what
            assert code != 0 or intact == total or not is_closed, what


def test_small_file_cannot_ask_for_much_memory(etwmeter, trace, tmp_path):
    """Each CPU gets a small compressed buffer that claims to hold 16 MiB."""
    data = trace("pktmon-16mb-buffers").read_bytes()
    first, model = buffers(data)[:2]
    bomb = overwrite(data[model.start:model.end], 48, struct.pack("<I", 1 << 24))
    path = tmp_path / "bomb.etl"
    path.write_bytes(data[:first.end] + b"".join(overwrite(bomb, 40, bytes([cpu]))
                                                 for cpu in range(64)))
    limit = 128 + (64 * path.stat().st_size >> 20)
    assert f"limit of {limit} MiB" in etwmeter("summary", path, expect=1).stderr
