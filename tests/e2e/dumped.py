"""Running `dump` and reading back what it prints."""

import csv
import functools
import gc
import io
import json
from datetime import datetime
from xml.etree import ElementTree

EVENT = "{http://schemas.microsoft.com/win/2004/08/events/event}"
KEYS = ["time", "provider", "provider_guid", "name", "id", "version", "opcode", "level", "keywords",
        "pid", "tid", "cpu", "fields"]
OPTIONAL_KEYS = {"activity", "related", "stack", "extended", "message", "raw"}


def parse_lines(text):
    gc.disable()  # It would take longer than the parsing.
    try:
        return json.loads("[" + ",".join(text.splitlines()) + "]")
    finally:
        gc.enable()


def records(program, *args, **options):
    return parse_lines(program("dump", "--format", "json", *args, **options).stdout)


def rows(program, *args):
    return list(csv.DictReader(io.StringIO(program("dump", "--format", "csv", *args).stdout)))


def elements(program, *args, **options):
    return list(ElementTree.fromstring(program("dump", "--format", "xml", *args, **options).stdout))


def number(value):
    """An integer in any of the forms that it takes in JSON."""
    return int(value, 0) if isinstance(value, str) else value


@functools.cache
def _seconds(text):
    return int(datetime.fromisoformat(text + "+00:00").timestamp())


def ticks(time):
    """In 100 ns since 1970."""
    return _seconds(time[:19]) * 10**7 + int(time[20:27])


def manifest_flags(shared):
    folders = [shared / "manifests/microsoft/coreclr", shared / "manifests/win11-26100"]
    return [word for folder in folders for word in ("--manifest", folder)]
