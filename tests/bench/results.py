"""The list of benchmarks, and the figures that they yield."""

import dataclasses

BENCHMARKS = {}
USUAL = []  # The names of those that run when none is named.


def benchmark(real=False, on_request=False):
    """Lists a function that takes an Inputs and yields Figures. `real` if it needs real traces."""
    def add(function):
        BENCHMARKS[function.__name__] = function, real
        if not on_request:
            USUAL.append(function.__name__)
        return function

    return add


@dataclasses.dataclass
class Figure:
    what: str
    value: float
    unit: str
    at_most: float = None
    at_least: float = None
    note: str = ""

    def __str__(self):
        number = f"{self.value:,.0f}" if abs(self.value) >= 100 else f"{self.value:.3g}"
        target = ""
        if self.at_most is not None:
            target = f"{'met' if self.value <= self.at_most else 'MISSED'}: <= {self.at_most:,}"
        if self.at_least is not None:
            target = f"{'met' if self.value >= self.at_least else 'MISSED'}: >= {self.at_least:,}"
        return f"{self.what:40} {number:>10} {self.unit:16} {target:21} {self.note}".rstrip()
