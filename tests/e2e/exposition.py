"""Prometheus text, parsed strictly enough to be summed and compared."""

import re
from collections import Counter

SAMPLE = re.compile(r'(\w+)(?:\{(.*)\})? (\S+)')
LABEL = re.compile(r'(\w+)="((?:[^"\\]|\\.)*)"')


class Page:
    def __init__(self, text):
        self.samples = {}
        for line in text.split("\n")[:-1]:
            if not line.startswith("#"):
                name, labels, value = SAMPLE.fullmatch(line).groups()
                key = name, frozenset(LABEL.findall(labels or ""))
                assert key not in self.samples, f"twice on the page: {line}"
                self.samples[key] = float(value)

    def rows(self, name, /, **labels):
        wanted = {(key, str(value)) for key, value in labels.items()}
        return [(dict(own), value) for (own_name, own), value in self.samples.items()
                if own_name == name and wanted <= own]

    def sum(self, name, /, **labels):
        return sum(value for _, value in self.rows(name, **labels))

    def by(self, label, name, /, **labels):
        totals = Counter()
        for own, value in self.rows(name, **labels):
            totals[own.get(label)] += value
        return dict(totals)

    def of_packs(self):
        """Everything but the agent's own metrics."""
        return {key: value for key, value in self.samples.items()
                if not key[0].startswith(("etwmeter_", "target_info"))}


def replay(program, *args, **options):
    return Page(program("replay", *args, **options).stdout)
