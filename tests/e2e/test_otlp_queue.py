"""The disk queue: outages, kills, damage, a full disk, and its format."""

import concurrent.futures
import gzip
import os
import random
import shutil
import struct
import time
import zlib
from collections import Counter
from pathlib import Path

import pytest

from backends import collector
from live_agent import Agent
from otlp_json import attributes, duration_ns
from otlp_receiver import LOGS, METRICS, TRACES, Reply, fields
from otlp_rig import DEMO_REQUESTS, SECRET, assert_all_taken_once, open_rig
from processes import run

FORMAT_1 = Path(__file__).with_name("queue-1")
FOLDERS, KILLS_EACH = 10, 5


@pytest.fixture
def folder(tmp_path):
    return tmp_path / "data" / "warteschlange ü"


def batches(folder, signal="*"):
    return sorted(folder.glob(f"*-{signal}-*.otlpq1"))


def items_in(*paths):
    return sum(int(path.name.split("-")[2]) for path in paths)


def fill(rig, folder, **settings):
    """Leaves a replay in the queue, since the receiver does not listen yet."""
    return rig.replay(expect=3, queue_dir=folder, retry_for="1ms", **settings)


def drain(rig, folder, expect=0, **settings):
    """Sends what is in the queue, by a replay that makes no spans of its own."""
    config = rig.config(queue_dir=folder, **settings)
    return rig.audit(
        rig.program("replay", rig.trace, "--pack", "disk", "--config", config, expect=expect))


def check_outage(rig, folder):
    done = fill(rig, folder, headers={"Authorization": SECRET})
    assert done.spans.queued == items_in(*batches(folder, "spans")) == DEMO_REQUESTS
    assert f"{DEMO_REQUESTS} spans are kept" in done.stderr
    assert all(SECRET.encode() not in path.read_bytes() for path in batches(folder))
    points = done.metrics.queued

    rig.receiver.listen()
    done = drain(rig, folder)
    assert done.spans.accepted == done.spans.delivered == DEMO_REQUESTS
    assert rig.receiver.to(METRICS)[0].point_count == points
    assert_all_taken_once(rig.receiver)
    assert [path.name for path in folder.iterdir()] == ["lock"]


def check_second_agent(rig, folder):
    first = rig.program.start(*rig.args(queue_dir=folder))
    first.wait_for_stderr("will retry")
    done = rig.program(*rig.args(queue_dir=folder), expect=1)
    assert "another etwmeter is using it" in done.stderr and folder.name in done.stderr
    first.wait_until(lambda: items_in(*batches(folder, "spans")) == DEMO_REQUESTS, "the spans")
    first.wait_until(lambda: batches(folder, "metrics"), "the metrics")
    first.process.kill()
    first.process.wait()
    rig.receiver.listen()
    drain(rig, folder, expect=(0, 3))  # The kill may have cut the file of metrics short.
    assert_all_taken_once(rig.receiver)


@pytest.mark.parametrize("check", [check_outage, check_second_agent])
def test_queue(rig, folder, check):
    check(rig, folder)


@pytest.mark.parametrize("check", [check_outage, check_second_agent])
def test_queue_under_wine(etwmeter_exe, demo_trace, tmp_path, folder, check):
    with open_rig(etwmeter_exe, demo_trace, tmp_path) as rig:
        check(rig, folder)


def test_a_live_agent_keeps_its_spans_over_a_restart(host, trace, rig, folder):
    pack = {"pack": "httpsys", "params": {"slow": "0s", "trace_rate": 1000}}
    exporters = {"otlp": {"endpoint": rig.receiver.endpoint, "queue_dir": str(folder)}}
    host.configure(trace=trace("httpsys-server-win7"))
    agent = Agent(host, pack, exporters=exporters)
    agent.wait_for("etwmeter_pack_up", 1)
    host.feed(trace("httpsys-server-win7"))
    agent.wait_for("etwmeter_otlp_queued", 291, signal="spans")
    assert "291 spans are kept" in agent.stop()
    rig.receiver.listen()
    agent = Agent(host, pack, exporters=exporters)
    agent.wait_for("etwmeter_otlp_delivered_total", 291, signal="spans")
    assert len(set(rig.receiver.taken_span_ids())) == 291
    agent.stop()


def test_files_are_as_the_manual_says(rig, folder):
    fill(rig, folder)
    assert batches(folder, "spans")
    for path in batches(folder, "spans"):
        content = path.read_bytes()
        magic, checksum, plain_length = struct.unpack_from("<4sII", content)
        assert (magic, checksum) == (b"ETWQ", zlib.crc32(path.name.encode() + content[8:]))
        assert path.stem.endswith(f"-{len(content) - 12}")
        request = gzip.decompress(content[12:])
        assert len(request) == plain_length
        assert len(list(fields(request, 1, 2, 2))) == items_in(path)
        assert path.stat().st_mode & 0o077 == 0


def test_format_1_is_read(rig, folder):
    shutil.copytree(FORMAT_1, folder)
    receiver = rig.receiver.listen()
    drain(rig, folder)
    names = [list(fields(request.body, 1, 2, 2, 5)) for request in receiver.to(TRACES)]
    assert names == [[b"first", b"second"], [b"third"]]
    assert list(fields(receiver.to(METRICS)[0].body, 1, 2, 2, 1)) == [b"stored.gauge"]
    assert list(fields(receiver.to(LOGS)[0].body, 1, 2, 2, 5, 1)) == [b"stored line"]
    assert not batches(folder)


def test_files_of_others_are_left_alone(rig, folder):
    shutil.copytree(FORMAT_1, folder)
    newer = batches(folder, "spans")[0]
    foreign = [newer.rename(newer.with_suffix(".otlpq2")), folder / "notes.txt",
               folder / f"copy\\{newer.name}"]
    for path in foreign[1:]:
        path.write_text("mine")
    before = [path.read_bytes() for path in foreign]
    rig.receiver.listen()
    done = drain(rig, folder)
    assert "another version of etwmeter wrote (1 file)" in done.stderr
    assert done.spans.accepted == rig.span_count() == 1
    assert [path.read_bytes() for path in foreign] == before


def test_damage_costs_only_the_damaged_files(rig, folder):
    fill(rig, folder, max_request="32KiB")
    files = batches(folder, "spans")

    def flip(at):
        return lambda content: content[:at] + bytes([content[at] ^ 1]) + content[at + 1:]

    harms = [lambda content: b"", lambda content: content[:7], lambda content: content[:-1],
             lambda content: content + b"\0", lambda content: bytes(len(content)),
             flip(0), flip(4), flip(8), flip(100)]
    assert len(files) > len(harms)
    for path, harm in zip(files, harms):
        path.write_bytes(harm(path.read_bytes()))
    lost = items_in(*files[:len(harms)])
    rig.receiver.listen()
    done = drain(rig, folder, expect=3)
    assert done.spans.dropped(reason="damaged") == lost
    assert rig.span_count() == done.spans.delivered == DEMO_REQUESTS - lost
    assert done.stderr.count("dropped as damaged") == 1 and files[0].name in done.stderr
    assert not batches(folder)


def test_the_size_limit_drops_the_oldest(rig, folder):
    done = fill(rig, folder, max_request="16KiB", queue_dir_size="64KiB")
    blocks = sum(-(-path.stat().st_size // 4096) for path in batches(folder))
    assert 12 < blocks <= 16
    assert 0 < done.spans.queued == DEMO_REQUESTS - done.spans.dropped(reason="queue_full")
    assert done.stderr.count("queue is full") == 1
    rig.receiver.listen()
    drain(rig, folder)
    kept = rig.receiver.taken_span_ids()
    rig.receiver.requests.clear()
    rig.replay()
    assert kept[1:] == rig.receiver.taken_span_ids()[1 - len(kept):]


def replay_on_a_full_disk(rig, folder, expect=0, **settings):
    return rig.audit(run("sh", "-c", 'trap "" XFSZ; ulimit -f 1; exec "$@"', "sh", rig.program.path,
                         *rig.args(queue_dir=folder, **settings), expect=expect))


def test_a_full_disk_during_an_outage_is_counted(rig, folder):
    spans = replay_on_a_full_disk(rig, folder, 3, retry_for="1ms", queue="64KiB",
                                  max_request="32KiB").spans
    assert spans.dropped(reason="queue_full") > 0 and spans.dropped(reason="shutdown") > 0
    assert spans.queued == items_in(*batches(folder, "spans"))
    assert spans.dropped() + spans.queued == DEMO_REQUESTS


def test_check_refuses_a_folder_that_cannot_be_made(rig, folder):
    check = rig.program.path, "check", "--config", rig.config(queue_dir=folder)
    run(*check)
    assert not folder.parent.exists()
    folder.parent.touch()
    assert f"queue_dir {folder}: it is not a folder" in run(*check, expect=2).stderr
    folder.parent.unlink()
    folder.parent.mkdir(0o555)
    humbled = ["setpriv", "--bounding-set=-dac_override"] if os.getuid() == 0 else []
    assert f"cannot be made in {folder.parent}" in run(*humbled, *check, expect=2).stderr


def test_a_disk_that_takes_nothing_leaves_the_data_in_memory(rig, folder):
    rig.receiver.listen().answer_first(TRACES, Reply(503))
    done = replay_on_a_full_disk(rig, folder)
    assert done.spans.figure("disk_errors_total") > 0
    assert done.stderr.count("waits in memory") == 1
    assert_all_taken_once(rig.receiver)
    assert not batches(folder)


def test_a_stored_batch_is_split_for_a_receiver_that_finds_it_too_large(rig, folder):
    fill(rig, folder)
    rig.receiver.listen().script = lambda request: Reply(
        413 if request.path == TRACES and len(request.span_ids) > 300 else 200)
    drain(rig, folder)
    assert_all_taken_once(rig.receiver)
    assert not batches(folder)


@pytest.mark.parametrize("status", [302, 401, 500])
def test_a_receiver_that_refuses_everything_costs_one_batch(rig, folder, status):
    fill(rig, folder, max_request="32KiB")
    first, *others = batches(folder, "spans")
    rig.receiver.listen().answer_first(TRACES, Reply(status), Reply(status))
    done = drain(rig, folder, expect=3, signals=["spans"])
    assert done.spans.rejected == items_in(first)
    assert done.spans.delivered == rig.span_count() == items_in(*others)
    assert [request.body for request in rig.receiver.to(TRACES)[1:3]] == [b"", b""]
    assert "delivering again" in done.stderr


def test_a_relay_that_takes_only_empty_requests_is_not_rushed(rig, folder):
    fill(rig, folder, max_request="32KiB")
    stored = len(batches(folder, "spans"))
    rig.receiver.listen().script = lambda request: Reply(401 if request.body else 200)
    drain(rig, folder, expect=3, signals=["spans"], retry_for="2s")
    assert stored > 9 and len(batches(folder, "spans")) >= stored - 3


def test_no_kill_loses_a_span_that_is_2_s_old(rig, tmp_path):
    """Several folders take their kills side by side, to save time. Durations tell spans apart."""
    speed = 2
    with collector() as reference:
        rig.replay(endpoint=reference.endpoint)
    # The demo's first event comes less than 0.2 s before its first request.
    origin_ns = min(int(span["startTimeUnixNano"]) for span in reference.spans()) - 200_000_000
    schedule = [((int(span["endTimeUnixNano"]) - origin_ns) / 1e9 / speed, duration_ns(span))
                for span in reference.spans()]

    def live_and_die(number):
        due = {}
        for life in (f"{number}.{kill}" for kill in range(KILLS_EACH)):
            args = rig.args(name=f"{life}.yaml", resource={"life": life},
                            queue_dir=tmp_path / f"queue{number}")
            agent = rig.program.start(*args, "--speed", speed, "--listen", "127.0.0.1:0")
            lifetime = random.uniform(0, 4)
            if lifetime > 0.4:  # The others die as they start.
                agent.wait_for_stderr("serving")
            time.sleep(lifetime if lifetime > 0.4 else lifetime / 10)
            agent.process.kill()
            assert agent.process.wait() == -9
            due[life] = Counter(duration for at, duration in schedule if at < lifetime - 2)
        return due

    with concurrent.futures.ThreadPoolExecutor(FOLDERS) as pool:
        due = {life: spans for lives in pool.map(live_and_die, range(FOLDERS))
               for life, spans in lives.items()}
    rig.receiver.close()
    with collector(port=rig.receiver.server_port) as back:
        for number in range(FOLDERS):
            drain(rig, tmp_path / f"queue{number}", expect=(0, 3))
    arrived = {life: Counter() for life in due}
    seen = set()
    for span in back.spans():
        life = attributes(span["resource"])["life"]
        arrived[life][duration_ns(span)] += 1
        seen.add((life, span["spanId"]))
    total_due = sum(spans.total() for spans in due.values())
    print(f"{len(due)} kills, {total_due} spans due, {len(seen)} arrived")
    assert len(due) == 50 and total_due > 300
    assert {life: (due[life] - arrived[life]).total() for life in due} == dict.fromkeys(due, 0)
    assert len(seen) == len(back.spans())
