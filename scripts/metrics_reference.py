"""Writes the reference of the built-in packs into docs/metrics.md. Usage: metrics_reference.py"""

import re
from pathlib import Path

import yaml

ROOT = Path(__file__).resolve().parents[1]
PAGE = ROOT / "docs/metrics.md"
BEGIN = "<!-- From here to the next comment, scripts/metrics_reference.py writes this page. -->\n"
END = "<!-- End of the generated part. -->\n"
TIERS = {"always": "always on", "role": "by role", "diagnostic": "diagnostic"}
TYPES = "counter", "updown", "gauge", "histogram"

# What tests/e2e/test_packs.py compares with other readers' figures for traces that Windows wrote.
VOUCHED = {
    "disk": "counts, bytes, and the times and processes of single operations",
    "dotnet": "collections, pauses, heap sizes and exceptions",
    "file": "the number of opens that start; no trace has an end, so no metric",
    "host": "all metrics",
    "httpsys": "statuses, paths and times, on Windows 7",
    "images": "loads",
    "memory": "counts, and the times and processes of single faults",
    "net": "bytes and accepted connections",
    "process": "starts and lifetimes",
    "profile": "the numbers of all samples and of idle ones",
}


def load(path):
    """Each scalar stays text, as it does in etwmeter."""
    text = path.read_text(encoding="utf-8")
    pack = yaml.load(text, yaml.BaseLoader)
    # A parameter is described by the comment on its line.
    pack["params"] = [re.search(rf"^  ({name}): (.+?) # (.+)$", text, re.M).groups()
                      for name in pack.get("params", {})]
    return pack


def table(heads, rows):
    rows = [heads, ["---"] * len(heads), *rows]
    lines = ["| " + " | ".join(cell.replace("|", r"\|") for cell in row) + " |" for row in rows]
    return ["\n".join(lines)] if len(rows) > 2 else []


def names(keys, top=None):
    return ", ".join(f"`{key}`" + (f" (top {top[key]})" if key in (top or {}) else "")
                     for key in keys)


def metric_rows(pack):
    firsts = {}
    for entry in pack["metrics"]:
        [kind] = [kind for kind in TYPES if kind in entry]
        firsts.setdefault(entry[kind], (kind, entry))
    for name, (kind, entry) in firsts.items():
        if "buckets" in entry:
            kind += f" ({', '.join(entry['buckets'])})"
        yield [f"`{name}`", kind, f"`{entry['unit']}`" if "unit" in entry else "",
               names(entry.get("labels", {}), entry.get("top")), entry["help"]]


def record_rows(pack):
    for name, span in pack.get("spans", {}).items():
        if "trace" in span:
            yield [f"`{name}`", f"{span['trace'].get('kind', 'internal')} span",
                   names(span["trace"]["attributes"]), "See `slow`."]
    for log in pack.get("logs", []):
        yield [f"`{log['log']}`", f"{log['severity']} log", names(log["attributes"]), log["help"]]


def section(pack):
    providers = [each if isinstance(each, str) else each["name"]
                 for each in pack["providers"].values()]
    return [
        f"### {pack['pack']}",
        f"{pack['help']} Reads {names(providers)}.",
        *table(["Metric", "Type", "Unit", "Labels", "Meaning"], metric_rows(pack)),
        *table(["Record", "Type", "Attributes", "Meaning"], record_rows(pack)),
        *table(["Parameter", "Default", "Meaning"],
               [[f"`{name}`", f"`{value}`", text] for name, value, text in pack["params"]]),
    ]


def updated(page):
    packs = [load(path) for path in sorted(ROOT.glob("config/packs/*.yaml"))]
    packs.sort(key=lambda pack: list(TIERS).index(pack["tier"]))
    parts = table(["Pack", "Tier", "Real traces vouch for"], [
        [f"[{pack['pack']}](#{pack['pack']})", TIERS[pack["tier"]],
         VOUCHED.get(pack["pack"], "nothing: made-up events only")] for pack in packs])
    parts += [part for pack in packs for part in section(pack)]
    before, rest = page.split(BEGIN)
    return before + "\n".join([BEGIN, "\n\n".join(parts), "", END]) + rest.split(END)[1]


if __name__ == "__main__":
    PAGE.write_text(updated(PAGE.read_text(encoding="utf-8")), encoding="utf-8")
