"""Benchmarks of reading files. Each checks its result first, so skipped work cannot look fast.

Costs per event are the difference between a short and a long input, which leaves out the start.
"""

import subprocess

from exposition import Page
from inputs import ETWMETER, HTTP, MIXED
from measure import allocations, instructions, time_each
from processes import run
from results import Figure, benchmark

REQUESTS = "http_server_request_duration_seconds_count"

# In one copy of each real trace, as other readers count them.
REQUESTS_PER_COPY, BYTES_READ_PER_COPY, COLLECTIONS_PER_COPY = 291, 19_564_544, 264


def replay(*args):
    return ETWMETER, "replay", *args


def result_of(*args):
    return Page(run(*replay(*args)).stdout)


def check_mixed(path, copies):
    page = result_of(path)
    assert page.sum("process_disk_io_bytes_total", disk_io_direction="read") == (
        copies * BYTES_READ_PER_COPY)
    assert page.sum("dotnet_gc_collections_total") == copies * COLLECTIONS_PER_COPY


def against_yardstick(inputs, name, path, limit):
    ours, yardstick = time_each(replay(path), (inputs.yardstick, "walk", path))
    return Figure(f"replay of {name}", ours.wall / yardstick.wall, "x the yardstick", at_most=limit,
                  note=f"{ours.wall:.3f} s against {yardstick.wall:.3f} s; {ours.cpu:.2f} s of CPU")


def growth(count, short, long, *flags):
    return count(*replay(long, *flags)) - count(*replay(short, *flags))


@benchmark(real=True)
def mixed(inputs):
    check_mixed(inputs.stretched(MIXED, 20), 20)
    yield against_yardstick(inputs, "mixed", inputs.stretched(MIXED, 20), 1.25)


@benchmark(real=True)
def compressed(inputs):
    check_mixed(inputs.original(MIXED), 1)
    yield against_yardstick(inputs, "the compressed original", inputs.original(MIXED), None)


@benchmark(real=True)
def http(inputs):
    path = inputs.stretched(HTTP, 1000)
    assert result_of(path).sum(REQUESTS) == 1000 * REQUESTS_PER_COPY
    yield against_yardstick(inputs, "http", path, 6)
    extra = growth(instructions, inputs.stretched(HTTP, 20), inputs.stretched(HTTP, 70))
    yield Figure("a request", extra / (50 * REQUESTS_PER_COPY), "instructions", at_most=5000)


@benchmark(real=True)
def unwanted(inputs):
    short, long = inputs.stretched(MIXED, 2), inputs.stretched(MIXED, 4)
    page = result_of(long, "--pack", "tls")
    assert page.sum("etwmeter_events_total") == inputs.count_records(long) and not page.of_packs()
    events = inputs.count_records(long) - inputs.count_records(short)
    extra = growth(instructions, short, long, "--pack", "tls")
    yield Figure("an event that no rule wants", extra / events, "instructions", at_most=150)


@benchmark(real=True)
def steady_state(inputs):
    for title, name, copies in ("mixed", MIXED, (4, 20)), ("http", HTTP, (70, 1000)):
        short, long = (inputs.stretched(name, count) for count in copies)
        events = inputs.count_records(long) - inputs.count_records(short)
        yield Figure(f"{events:,} more events of {title}", growth(allocations, short, long),
                     "more allocations", at_most=0)


@benchmark(real=True)
def scaling(inputs):
    check_mixed(inputs.stretched(MIXED, 2), 2)
    start, short, long = time_each(replay(inputs.made_up("sched", 1)),
                                   *(replay(inputs.stretched(MIXED, n)) for n in (2, 20)))
    yield Figure("peak memory for mixed", long.peak_mib, "MiB", at_most=32)
    yield Figure("its growth from a tenth of the input", 100 * (long.peak_mib / short.peak_mib - 1),
                 "%", at_most=10)
    yield Figure("time for ten times the input",
                 (long.wall - start.wall) / (short.wall - start.wall), "x", note="less the start")


@benchmark(real=True)
def dump(inputs):
    path = inputs.stretched(MIXED, 20)
    command = ETWMETER, "dump", "--format", "json", path
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as dumping:
        lines = int(subprocess.check_output(["wc", "-l"], stdin=dumping.stdout))
    assert lines == inputs.count_records(path)
    [timing] = time_each(command, rounds=3)
    yield Figure("dump of mixed as JSON", lines / timing.wall, "events/s", at_least=500_000)
    short, long = (inputs.stretched(MIXED, copies) for copies in (1, 2))
    extra = instructions(*command[:-1], long) - instructions(*command[:-1], short)
    events = inputs.count_records(long) - inputs.count_records(short)
    yield Figure("a dumped event", extra / events, "instructions")


@benchmark()
def start(inputs):
    args = inputs.made_up("sched", 1), "--pack", "all"
    assert result_of(*args).sum("process_context_switches_total") == 1
    [timing] = time_each(replay(*args), rounds=21)
    yield Figure("start with all packs", 1000 * timing.wall, "ms", at_most=30)


@benchmark()
def scheduler(inputs):
    switches = 1_000_000
    args = inputs.made_up("sched", switches), "--pack", "sched"
    page = result_of(*args)
    assert page.sum("process_context_switches_total") == switches
    assert page.sum("windows_scheduler_ready_duration_seconds_count") == switches
    [timing] = time_each(replay(*args))
    yield Figure("a made-up scheduler trace", 2 * switches / timing.wall, "events/s")


@benchmark()
def labels(inputs):
    requests = 500_000
    args = inputs.made_up("labels", requests), "--pack", "httpsys"
    assert result_of(*args).sum(REQUESTS) == requests
    [timing] = time_each(replay(*args))
    yield Figure("requests that each have a new label", requests / timing.wall, "requests/s",
                 note=f"in {timing.peak_mib:.0f} MiB")
