"""Checks that includes between folders go one way. Usage: check_layers.py FILE..."""

import re
import sys
from pathlib import Path

# In this order, a folder may include itself and those before it, less the exceptions below.
ORDER = ["base", "event", "schema", "etl", "etw", "stacks", "dump", "aggregate", "pages", "rules",
         "config", "exporters", "service", "feed", "stages", "record", "flight", "setup",
         "runtime", "live", "report", "profile", "packtest", "draft", "doctor", "cli"]
MAY_INCLUDE = {folder: set(ORDER[:index + 1]) for index, folder in enumerate(ORDER)}
MAY_INCLUDE["rules"] -= {"etl", "etw", "dump", "pages"}
MAY_INCLUDE["stacks"] -= {"etl", "etw"}
MAY_INCLUDE["dump"] -= {"etl", "etw"}
MAY_INCLUDE["aggregate"] = {"base", "aggregate"}
MAY_INCLUDE["pages"] = {"base", "aggregate", "pages"}
MAY_INCLUDE["exporters"] = {"base", "aggregate", "exporters"}
MAY_INCLUDE["service"] = {"base", "service"}

INCLUDE = re.compile(r'\s*#\s*include\s*(["<])([^">]+)')


def problems(path):
    folder = path.parts[1] if path.parts[0] == "agent" else path.parts[0]
    if folder not in ORDER:
        if path.parts[0] == "agent":
            yield f"{path}: {folder} has no place in the order of scripts/check_layers.py"
        return
    for number, line in enumerate(path.read_text(encoding="utf-8").splitlines(), 1):
        match = INCLUDE.match(line)
        if not match or match[2].endswith(".pb-c.h"):
            continue
        top = match[2].split("/")[0]
        if ".." in match[2] or (match[1] == '"' and top not in ORDER):
            yield f'{path}:{number}: write "{match[2]}" from its folder, as in "base/mem.h"'
        elif top in ORDER and top not in MAY_INCLUDE[folder]:
            yield f"{path}:{number}: {folder} may not include {top}"


if __name__ == "__main__":
    found = [problem for name in sys.argv[1:] for problem in problems(Path(name))]
    sys.exit("\n".join(found) or None)
