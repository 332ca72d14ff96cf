"""Ways to measure one run of a program: time, memory, instructions and allocations."""

import dataclasses
import re
import subprocess
import tempfile
import time

from processes import environment, run

ROUNDS = 7
LIMIT_SECONDS = 600


@dataclasses.dataclass(order=True)
class Timing:
    wall: float
    cpu: float
    peak_mib: float


def time_once(*command):
    """GNU time starts the program, as a child of Python would inherit Python's peak memory."""
    with tempfile.NamedTemporaryFile("r") as report:
        started = time.perf_counter()
        subprocess.run(["timeout", str(LIMIT_SECONDS), "time", "-o", report.name, "-f", "%U %S %M",
                        *map(str, command)],
                       stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL, env=environment(),
                       check=True)
        wall = time.perf_counter() - started
        user, system, kib = map(float, report.read().split())
    return Timing(wall, user + system, kib / 1024)


def time_each(*commands, rounds=ROUNDS):
    """The median run of each command. They take turns, so a busy moment slows them alike."""
    runs = [[time_once(*command) for command in commands] for _ in range(rounds)]
    return [sorted(timings)[rounds // 2] for timings in zip(*runs)]


def under_valgrind(tool, pattern, *command):
    with tempfile.NamedTemporaryFile() as profile:
        done = run("valgrind", f"--tool={tool}", f"--{tool}-out-file={profile.name}", *command,
                   timeout=LIMIT_SECONDS)
    return int(re.search(pattern, done.stderr)[1].replace(",", ""))


def instructions(*command):
    return under_valgrind("callgrind", r"I\s+refs:\s+([\d,]+)", *command)


def allocations(*command):
    return under_valgrind("dhat", r"Total:\s+[\d,]+ bytes in ([\d,]+) blocks", *command)
