"""The body of ./dev fuzz: runs the targets of build/fuzz, a core each, and reports on each."""

import argparse
import concurrent.futures
import os
import re
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ROOT / "tests/fuzz"
BUILD = ROOT / "build/fuzz/tests/fuzz"
CACHE = Path(os.environ.get("ETWMETER_CACHE")
             or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "etwmeter"))


def cpu_seconds(process):
    fields = Path(f"/proc/{process.pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def run_for(command, seconds, log):
    """Counts CPU time, so that a busy machine does not shorten a run."""
    with tempfile.TemporaryDirectory() as scratch, log.open("wb") as output:
        with subprocess.Popen(command, cwd=scratch, stdout=output, stderr=output) as process:
            while process.poll() is None and cpu_seconds(process) < seconds:
                time.sleep(0.5)
            process.send_signal(signal.SIGUSR1)
    return process.returncode


def fuzz(name, seconds):
    corpus, log = CACHE / "fuzz" / name, BUILD / f"{name}.log"
    corpus.mkdir(parents=True, exist_ok=True)
    words = [f"-dict={path}" for path in SOURCES.glob(f"{name}.dict")]
    code = run_for([BUILD / f"fuzz_{name}", *words, "-malloc_limit_mb=256", "-print_final_stats=1",
                    f"-artifact_prefix={BUILD}/{name}-", corpus, "seeds"], seconds, log)
    text = log.read_text(errors="replace")
    if code != 0:
        print(*text.splitlines()[-60:], f"{name}: FAILED; see {log}", sep="\n", flush=True)
        return False
    inputs = int(re.findall(r"number_of_executed_units: *(\d+)", text)[-1])
    edges = int(re.findall(r" cov: (\d+)", text)[-1])
    print(f"{name}: nothing found in {seconds} s of CPU, {inputs:,} inputs, {edges:,} edges",
          flush=True)
    return True


def main():
    known = sorted(path.stem.removesuffix("_fuzz") for path in SOURCES.glob("*_fuzz.c"))
    parser = argparse.ArgumentParser("./dev fuzz")
    parser.add_argument("--seconds", type=int, default=600, help="of CPU for each (default 600)")
    parser.add_argument("names", nargs="*", metavar="NAME", help=", ".join(known))
    options = parser.parse_args()
    for name in set(options.names) - set(known):
        parser.error(f"no target {name}; there are {', '.join(known)}")
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        return all(list(pool.map(lambda name: fuzz(name, options.seconds), options.names or known)))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
