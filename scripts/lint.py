"""Runs the linters, or the formatter. Usage: lint.py check|format [FILE|FOLDER...]"""

import concurrent.futures
import fcntl
import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]
EVERYTHING = [".ci", "agent", "cmake", "dev", "exporters", "scripts", "tests"]


def find_files(names):
    """Returns paths from the root of the checkout."""
    files = set()
    for path in [Path(name).resolve() for name in names] or [ROOT / name for name in EVERYTHING]:
        if not path.exists() or not path.is_relative_to(ROOT):
            sys.exit(f"lint: {path} is not in the project")
        files.update(path.rglob("*") if path.is_dir() else [path])
    return sorted(path.relative_to(ROOT) for path in files if path.is_file())


def is_shell(path):
    with path.open("rb") as file:
        return re.match(rb"#!.*\b(ba)?sh\b", file.readline(80)) is not None


def presets_for(source):
    """The builds whose flags a file is checked with."""
    if re.search(r"_windows(_test)?$", source.stem):
        return ["windows"]
    return ["linux", "windows"] if b"_WIN32" in source.read_bytes() else ["linux"]


def compiled_files(preset):
    """Brings a build's compile database and generated headers up to date, and lists its files."""
    build = ROOT / "build" / preset
    build.mkdir(parents=True, exist_ok=True)
    with open(build / "lint.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not all(passes(["cmake", *step], quiet=True) for step in (
                ["--preset", preset], ["--build", "--preset", preset, "--target", "proto"])):
            sys.exit(1)
        commands = json.loads((build / "compile_commands.json").read_bytes())
    return {Path(command["file"]).resolve() for command in commands}


def tidy_commands(c_files):
    """A header is checked through the files that include it, its own module's at least."""
    sources = {path.with_suffix(".c") for path in c_files if path.parts[0] != "cmake"}
    sources = sorted(filter(Path.exists, sources), key=lambda path: -path.stat().st_size)
    compiled = {}
    for source in sources:
        for preset in presets_for(source):
            if preset not in compiled:
                compiled[preset] = compiled_files(preset)
            if ROOT / source not in compiled[preset]:
                sys.exit(f"lint: {source} is in no target of the {preset} build")
            yield [sys.executable, "scripts/tidy.py", f"build/{preset}", source]


def passes(command, quiet=False):
    done = subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True,
                          errors="replace")
    if done.returncode != 0 or not quiet:
        # clang-tidy counts even the warnings in system headers, which it does not show.
        print(re.sub(r"(?m)^\d+ warnings? generated\.\n", "", done.stdout), end="", flush=True)
    return done.returncode == 0


def main(verb, names):
    files = find_files(names)
    os.chdir(ROOT)
    c_files = [path for path in files if path.suffix in (".c", ".h")]
    if verb == "format":
        return not c_files or passes(["clang-format", "-i", *c_files])

    commands = [[*tool, *inputs] for tool, inputs in (
        (["clang-format", "--dry-run", "--Werror"], c_files),
        ([sys.executable, "scripts/check_layers.py"], c_files),
        ([sys.executable, "-m", "flake8"], [path for path in files if path.suffix == ".py"]),
        (["shellcheck", "--external-sources"], list(filter(is_shell, files))),
    ) if inputs]
    commands += tidy_commands(c_files)
    with concurrent.futures.ThreadPoolExecutor(len(os.sched_getaffinity(0))) as pool:
        failures = list(pool.map(passes, commands)).count(False)
    print(f"lint: {failures} of {len(commands)} checks failed" if failures else "lint: clean")
    return failures == 0


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1], sys.argv[2:]) else 1)
