"""Runs clang-tidy on one file, unless it has passed before with the very same inputs.

Usage, from the root of the checkout: tidy.py BUILD_FOLDER FILE
"""

import hashlib
import json
import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path.cwd()
CACHE = Path(os.environ.get("ETWMETER_CACHE")
             or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "etwmeter"))


def digest_of_inputs(build, source):
    """Covers the tool, its settings, the flags, and every file that the compiler reads."""
    entries = json.loads((build / "compile_commands.json").read_bytes())
    entry = next(entry for entry in entries if Path(entry["file"]).resolve() == ROOT / source)
    words = shlex.split(entry["command"])
    del words[words.index("-o"):words.index("-o") + 2]
    rule = subprocess.check_output([*words, "-M"], cwd=entry["directory"], text=True)
    read = [Path(entry["directory"], name) for name in shlex.split(rule.replace("\\\n", " "))[1:]]
    settings = [folder / ".clang-tidy" for folder in source.parents]
    digest = hashlib.sha256(subprocess.check_output(["clang-tidy", "--version"]))
    digest.update(" ".join(words).replace(str(ROOT), "").encode())
    for path in [*filter(Path.exists, settings), *read]:
        digest.update(hashlib.sha256(path.read_bytes()).digest())
    return digest.hexdigest()


def main(build, source):
    mark = CACHE / "tidy" / digest_of_inputs(build, source)
    if mark.exists():
        return 0
    code = subprocess.call(["clang-tidy", "--quiet", "-p", build, source])
    if code == 0:
        mark.parent.mkdir(parents=True, exist_ok=True)
        mark.touch()
    return code


if __name__ == "__main__":
    sys.exit(main(*map(Path, sys.argv[1:])))
