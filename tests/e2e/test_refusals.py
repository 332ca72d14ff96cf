"""Input past a limit of docs/limits.md is refused, or counted, within 256 MiB and 5 s of CPU."""

import contextlib
import gzip
import json
import socket
import struct

import pytest

from backends import http_get
from etwsim_events import tracelogging
from exposition import Page
from fleet_rig import serving_port
from live_agent import APP, counting, write_config
from made_trace import BUFFER_BYTES, write_trace
from processes import Program, wait_until
from made_archives import claiming_a_terabyte, overlapping, sharing_a_header, zipped

MIB = 1 << 20
BUFFER_SIZE_AT = 72 + 32  # In the logfile header, after the headers of its buffer and its record.


@pytest.fixture(scope="module")
def capped(etwmeter, started, tmp_path_factory):
    """A sanitizer reserves terabytes of address space, so with one only the time is capped."""
    program = etwmeter.path.read_bytes()
    is_sanitized = b"__asan_init" in program or b"__tsan_init" in program
    script = tmp_path_factory.mktemp("capped") / "etwmeter"
    script.write_text(f"""#!/bin/sh -e
        ulimit -t 5
        {"" if is_sanitized else "ulimit -v 262144"}
        exec '{etwmeter.path}' "$@"
    """)
    script.chmod(0o755)
    return Program(script, started)


def alias_bomb():
    return "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))


def entity_bomb():
    entities = "".join(f'<!ENTITY e{n + 1} "&e{n};&e{n};">' for n in range(60))
    return f'<!DOCTYPE a [<!ENTITY e0 "x">{entities}]><a>&e60;</a>'


def pack(*metrics):
    return json.dumps({"pack": "big", "providers": {"p": APP}, "metrics": [
        {"counter": f"c{n}", "from": "p/1", **keys} for n, keys in enumerate(metrics)]})


def manifest(fields):
    return f"""<instrumentationManifest><instrumentation><events>
        <provider name="Big" guid="{{{APP}}}"><events><event value="1" template="t"/></events>
        <templates><template tid="t">{fields}</template></templates></provider>
        </events></instrumentation></instrumentationManifest>"""


def tmf(arguments):
    lines = "".join(f"a, ItemLong -- {10 + n}\n" for n in range(arguments))
    return f'{APP} big\n#typev a_c1 1 "%0"\n{{\n{lines}}}\n'


FIELD = '<data name="f{}" inType="win:UInt8"/>'
TEXTS = {
    "YAML size": ("--config", lambda: "#" * (MIB + 1), "limit of 1024 KiB"),
    "YAML lists": ("--config", lambda: "[" * MIB, "deeper than 32"),
    "YAML maps": ("--pack", lambda: "{a: " * (MIB // 4), "deeper than 32"),
    "YAML values": ("--pack", lambda: "- 1\n" * (MIB // 4), "100000 values"),
    "YAML aliases": ("--config", alias_bomb, "100000 values, aliases included"),
    "packs": ("--config", lambda: json.dumps({"packs": [f"p{n}" for n in range(129)]}), "128"),
    "entries": ("--pack", lambda: pack(*[{}] * 257), "256 entries"),
    "expression size": ("--pack", lambda: pack({"if": "1+" * 2048 + "1"}), "4096 bytes"),
    "brackets": ("--pack", lambda: pack({"if": "(" * 4000}), "64 levels"),
    "operators": ("--pack", lambda: pack({"if": "!" * 4000 + "true"}), "64 levels"),
    "manifest size": ("--manifest", lambda: "<a>" + " " * 16 * MIB, "limit of 16384 KiB"),
    "XML depth": ("--manifest", lambda: "<a>" * MIB, "more than 64 deep"),
    "XML elements": ("--manifest", lambda: "<a>" + "<b/>" * MIB, "250000 elements"),
    "XML entities": ("--manifest", entity_bomb, "DOCTYPE"),
    "fields": ("--manifest", lambda: manifest("".join(map(FIELD.format, range(1025)))), "1024"),
    "tmf size": ("--tmf", lambda: "\n" * (16 * MIB + 1), "limit of 16384 KiB"),
    "tmf line": ("--tmf", lambda: "x" * MIB, "longer than 65536 bytes"),
    "tmf arguments": ("--tmf", lambda: tmf(91), "90 arguments"),
}


@pytest.mark.parametrize("flag, make, cause", TEXTS.values(), ids=TEXTS)
def test_text_files(capped, tmp_path, flag, make, cause):
    name = {"--manifest": "big.man", "--tmf": "big.tmf"}.get(flag, "big.yaml")
    (tmp_path / name).write_text(make())
    done = capped("check", flag, name, cwd=tmp_path, expect=2)
    assert any(name in line and cause in line for line in done.stderr.splitlines()), done.stderr


@pytest.mark.parametrize("text", [
    "resource: {a: '${file:huge}'}",
    "exporters: {prometheus: {bearer_token_file: huge}}",
    "exporters: {otlp: {endpoint: 'https://127.0.0.1:1', ca_file: huge}}",
    "exporters: {otlp: {endpoint: 'https://127.0.0.1:1', headers_file: huge}}",
])
def test_a_gibibyte_that_the_configuration_names(capped, tmp_path, text):
    with (tmp_path / "huge").open("wb") as file:
        file.truncate(1024 * MIB)
    (tmp_path / "c.yaml").write_text(text)
    done = capped("check", "--config", "c.yaml", cwd=tmp_path, expect=2)
    assert "huge: the file is larger than the limit" in done.stderr


def test_nested_folders(capped, tmp_path):
    tmp_path.joinpath(*"123456789A").mkdir(parents=True)
    assert "more than 8 deep" in capped("check", "--manifest", tmp_path / "1", expect=2).stderr


def with_number(trace, offset, number):
    return trace[:offset] + struct.pack("<I", number) + trace[offset + 4:]


TRACES = {
    "buffer size": (lambda trace: with_number(trace[:BUFFER_BYTES], BUFFER_SIZE_AT, 1 << 31), 1,
                    "to 16777216 bytes"),
    "one buffer": (lambda trace: with_number(trace, BUFFER_BYTES, 1 << 31), 3, "buffer"),
    "traces": (lambda trace: zipped({f"{n}.etl": trace[:1024] for n in range(513)}), 2,
               "512 traces"),
    "members": (lambda _: zipped(dict.fromkeys(map(str, range(100001)), b""), 0), 1,
                "100000 members"),
    "unpacked size": (claiming_a_terabyte, 1, "32 GiB"),
    "overlap": (overlapping, 1, "overlap"),
    "one header for all": (sharing_a_header, 1, "overlap"),
    "a gibibyte of zeros": (lambda _: gzip.compress(bytes(MIB)) * 1024, 1, "once unpacked"),
    "nested archives": (lambda trace: gzip.compress(gzip.compress(trace)), 1, "once unpacked"),
}


@pytest.mark.parametrize("make, code, cause", TRACES.values(), ids=TRACES)
def test_traces_and_archives(capped, made, tmp_path, make, code, cause):
    (tmp_path / "big").write_bytes(make(made(tracelogging("App", "A", {})).read_bytes()))
    first = capped("summary", "big", cwd=tmp_path, expect=code).stderr.splitlines()[0]
    assert "big" in first and cause in first


FLOOD = 10_000


def replay_flood(capped, folder, events, **options):
    trace = write_trace(folder / "flood.etl", events)
    config = write_config(folder, counting("App", "A", **options))
    return Page(capped("replay", trace, *config, expect=(0, 3)).stdout)


def test_schemas_of_one_provider(capped, tmp_path):
    events = [tracelogging("App", "A", {f"f{n}": 1}) for n in range(FLOOD)]
    page = replay_flood(capped, tmp_path, events)
    assert 1000 < page.sum("n_total") <= 4096
    assert page.sum("n_total") + page.sum("etwmeter_schemas_refused_total") == FLOOD


def test_series(capped, tmp_path):
    events = [tracelogging("App", "A", {"f": n}) for n in range(FLOOD)]
    page = replay_flood(capped, tmp_path, events, labels={"f": "str(f)"})
    assert len(page.rows("n_total")) == 1001 and page.sum("n_total") == FLOOD
    assert page.sum("etwmeter_series_overflows_total") == FLOOD - 1000


def count_dropped(port):
    page = Page(http_get(port, "/metrics")[1])
    dropped = page.by("reason", "etwmeter_http_connections_dropped_total")
    return dropped.get("displaced", 0) + dropped.get("timeout", 0)


def test_connections(capped, made):
    port = serving_port(capped.start("replay", made(), "--listen", "127.0.0.1:0"))
    with contextlib.ExitStack() as stack:
        for _ in range(500):
            stack.enter_context(socket.create_connection(("127.0.0.1", port), timeout=60))
        wait_until(lambda: count_dropped(port) >= 501 - 64, "all but 64 to be dropped")
