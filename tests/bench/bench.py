"""Runs the usual benchmarks, or those that are named. Usage: bench.py [NAME...]

A wrong result fails the run. A missed target is only shown, as it depends on the machine.
"""

import os
import re
import sys
import tempfile
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1] / "e2e"))

import fleet  # noqa: E402, F401
import live  # noqa: E402, F401
import replays  # noqa: E402, F401
import soak  # noqa: E402, F401
from inputs import SHARED, Inputs  # noqa: E402
from measure import LIMIT_SECONDS, ROUNDS  # noqa: E402
from results import BENCHMARKS, USUAL  # noqa: E402


def main(names):
    if unknown := set(names) - set(BENCHMARKS):
        sys.exit(f"bench: no benchmark {unknown.pop()!r}; there are {', '.join(BENCHMARKS)}")
    model = re.search(r"model name\s*: (.*)|$", Path("/proc/cpuinfo").read_text())[1]
    print(f"{model}, {len(os.sched_getaffinity(0))} cores, load {os.getloadavg()[0]:.1f}. "
          f"Times are medians of {ROUNDS} runs on cached files.\n"
          f"Limits: 2 GB of temporary files, {LIMIT_SECONDS} s a run, loopback only.\n", flush=True)
    with tempfile.TemporaryDirectory(prefix="etwmeter-bench-") as folder:
        inputs = Inputs(folder)
        for name in names or USUAL:
            function, needs_real_traces = BENCHMARKS[name]
            if needs_real_traces and not inputs.has_real_traces:
                print(f"SKIPPED {name}: the real traces are not in {SHARED}")
                continue
            for figure in function(inputs):
                print(figure, flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
