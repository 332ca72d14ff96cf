"""The benchmarks' traces, made on first use in a temporary folder."""

import functools
import lzma
import os
from pathlib import Path

from processes import ROOT, run

BUILD = ROOT / "build/linux"
ETWMETER = BUILD / "etwmeter"
SHARED = Path(os.environ.get("ETWMETER_SHARED") or ROOT.parent / "shared")
MIXED, HTTP = "kernel-clr-compressed-win8", "httpsys-server-win7"


class Inputs:
    def __init__(self, folder):
        self.folder = Path(folder)
        self.has_real_traces = (SHARED / "tools/etl-baseline.c").exists()

    @functools.cached_property
    def yardstick(self):
        run("cc", "-O2", "-o", self.folder / "etl-baseline", SHARED / "tools/etl-baseline.c")
        return self.folder / "etl-baseline"

    def original(self, name):
        path = SHARED / "etl" / f"{name}.etl"
        if path.exists():
            return path
        unpacked = self.folder / path.name
        if not unpacked.exists():
            unpacked.write_bytes(lzma.decompress(Path(f"{path}.xz").read_bytes()))
        return unpacked

    def stretched(self, name, copies):
        path = self.folder / f"{name}-{copies}.etl"
        if not path.exists():
            run(self.yardstick, "stretch", self.original(name), path, copies)
            os.sync()  # Or the writing would compete with the first runs.
        return path

    def made_up(self, kind, count):
        path = self.folder / f"{kind}-{count}.etl"
        if not path.exists():
            run(BUILD / "bench_traces", kind, count, path)
        return path

    def count_records(self, path):
        return int(run(self.yardstick, "walk", path).stdout.split()[0])
