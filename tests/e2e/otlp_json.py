"""Reading what the Collector received, in OTLP's JSON form."""

from collections import Counter

KINDS = "sum", "gauge", "histogram", "exponentialHistogram"


def attributes(item):
    return {row["key"]: next(iter(row["value"].values())) for row in item.get("attributes", [])}


def duration_ns(span):
    return int(span["endTimeUnixNano"]) - int(span["startTimeUnixNano"])


def pack_points(receiver):
    """The labels and value, or sum, of each series in the last export of the packs' metrics."""
    points = Counter()
    for name, metric in {metric["name"]: metric for metric in receiver.metrics()}.items():
        [data] = [metric[kind] for kind in KINDS if kind in metric]
        for point in [] if name.startswith("etwmeter.") else data["dataPoints"]:
            labels = {key.replace(".", "_"): value for key, value in attributes(point).items()}
            value = point.get("sum", point.get("asInt", point.get("asDouble")))
            points[frozenset(labels.items()), float(value)] += 1
    return points


def printed_points(page):
    """The same for a Prometheus page."""
    counts = {name.removesuffix("_bucket") + "_count" for name, _ in page.samples
              if name.endswith("_bucket")}
    return Counter(
        (labels, value)
        for (name, labels), value in page.of_packs().items()
        if not name.endswith("_bucket") and name not in counts
    )
