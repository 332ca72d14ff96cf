"""`summary` against the counts recorded beside each real trace."""

import json
import re
from collections import Counter
from datetime import datetime

import pytest

from etwsim_events import Event
from made_trace import write_trace

RECORDING = ["multi-imageid", "multi-injected", "multi-kernel", "multi-user"]


def summarize(etwmeter, *paths):
    done = etwmeter("summary", "--format", "json", *paths)
    assert done.stderr == ""
    return json.loads(done.stdout)


def event_counts(summary):
    """TraceLogging events that differ only by name may have a row each."""
    counts = Counter()
    for provider in summary["providers"]:
        for row in provider["events"]:
            counts[provider["guid"], row["id"], row["opcode"], row["version"]] += row["count"]
    return counts


def expected_event_counts(facts):
    return Counter({
        (row["provider"], row["id"], row["opcode"], row["version"]): row["count"]
        for row in facts["per_event"]["counts"]
    })


def test_real_trace(etwmeter, trace, expected, trace_name):
    summary, facts = summarize(etwmeter, trace(trace_name)), expected(trace_name)

    assert summary["records"] == facts["records"]["total"]
    assert summary["payload_bytes"] == facts["records"]["payload_bytes"]
    assert summary["first_time"] == facts["records"]["first_utc"]
    assert summary["last_time"] == facts["records"]["last_utc"]
    assert summary["events_lost"] == facts["header"]["events_lost"]
    providers = sorted((row["guid"], row["count"]) for row in summary["providers"])
    assert providers == sorted(facts["per_provider"]["counts"].items())
    assert event_counts(summary) == expected_event_counts(facts)


def test_files_of_one_recording_add_up_in_either_order(etwmeter, trace, expected):
    facts = [expected(name) for name in RECORDING]
    forward = summarize(etwmeter, *map(trace, RECORDING))
    backward = summarize(etwmeter, *map(trace, reversed(RECORDING)))

    for summary in forward, backward:
        assert summary["records"] == sum(each["records"]["total"] for each in facts)
        assert event_counts(summary) == sum(map(expected_event_counts, facts), Counter())
        assert summary["first_time"] == min(each["records"]["first_utc"] for each in facts)
    assert forward["last_time"] == backward["last_time"]


def test_files_of_different_machines_keep_their_own_times(etwmeter, trace, expected):
    newer, older = "windows-update-lost-events", "httpsys-server-win7"
    summary = summarize(etwmeter, trace(newer), trace(older))

    assert summary["first_time"] == expected(older)["records"]["first_utc"]
    assert summary["last_time"] == expected(newer)["records"]["last_utc"]
    assert summary["events_lost"] == expected(newer)["header"]["events_lost"]


def test_demo_trace_has_five_events_for_each_request(etwmeter, demo_trace):
    counts = event_counts(summarize(etwmeter, demo_trace))
    http = {key[1]: count for key, count in counts.items() if key[0].startswith("dd5ef90a")}
    assert http == dict.fromkeys([1, 2, 3, 8, 12], 3000)


def test_bytes_and_undecoded_add_up(etwmeter, trace, trace_name):
    summary = summarize(etwmeter, trace(trace_name))
    for key, total in ("bytes", summary["payload_bytes"]), ("undecoded", summary["undecoded"]):
        assert sum(provider[key] for provider in summary["providers"]) == total
        for provider in summary["providers"]:
            assert sum(event[key] for event in provider["events"]) == provider[key]


def test_table_has_the_largest_first_with_rates(etwmeter, trace, expected):
    name = "kernel-process-manifest-win7"
    facts = expected(name)
    head, providers, *rest = etwmeter("summary", trace(name)).stdout.split("\n\n")
    first, last = facts["records"]["first_utc"], facts["records"]["last_utc"]
    assert f"{first} to {last}" in head
    assert "{total:,}, with {payload_bytes:,} bytes".format(**facts["records"]) in head

    span = datetime.fromisoformat(last[:26]) - datetime.fromisoformat(first[:26])
    rows = [line.replace(",", "").split() for line in providers.splitlines()[1:]]
    assert [int(row[0]) for row in rows] == sorted(facts["per_provider"]["counts"].values())[::-1]
    assert float(rows[0][1]) == pytest.approx(int(rows[0][0]) / span.total_seconds(), rel=0.01)
    for section in rest[:len(rows)]:
        counts = [int(line.replace(",", "").split()[0]) for line in section.splitlines()[2:]]
        assert counts == sorted(counts, reverse=True)


def test_table_shows_loss(etwmeter, trace, expected):
    name = "windows-update-lost-events"
    lost = expected(name)["header"]["events_lost"]
    assert re.search(f"^Lost +{lost:,} events", etwmeter("summary", trace(name)).stdout, re.M)


def test_table_says_what_would_decode_the_rest(etwmeter, trace, expected, tmp_path):
    def advice(name, *flags):
        return etwmeter("summary", *flags, trace(name)).stdout.split("\n\n")

    assert "--tmf" in advice("wpp-cloud-filter")[-1]
    assert any(part.startswith("No manifest is known") for part in advice("winrm-activities"))

    name = "httpsys-server-win7"
    counts = {row["id"]: row["count"] for row in expected(name)["per_event"]["counts"]}
    (tmp_path / "a.man").write_text("""
        <provider name="Web" guid="dd5ef90a-6398-47a4-ad34-4dcecdef795f"><templates>
          <template tid="t"><data name="Long" inType="win:Binary" length="9000"/></template>
        </templates><events>
          <event value="51" version="1" template="t"/><event value="21" template="t"/>
        </events></provider>""")
    parts = advice(name, "--manifest", tmp_path / "a.man")
    for cause, id in ("lack these versions", 51), ("do not fit", 21), ("no layout for these", 22):
        [part] = [part for part in parts if cause in part]
        assert part.splitlines()[-1].split() == [str(counts[id]), "Web", "id", str(id), "v0"]


def test_with_all_manifests_only_what_the_manual_names_is_undecoded(etwmeter, trace, shared):
    names = [path.name.removesuffix(".expected.json") for path in shared.glob("etl/*.json")]
    args = "summary", "--format", "json", "--manifest", shared / "manifests"
    summaries = [json.loads(etwmeter(*args, trace(name)).stdout) for name in names]
    undecoded = Counter()
    for summary in summaries:
        for provider in summary["providers"]:
            undecoded[provider["name"] or provider["guid"][:8]] += provider["undecoded"]
    assert +undecoded == {
        "kernel/SysConfigEx": 81, "a7975c8f": 70, "kernel/ImageID": 43, "2818ef08": 13,
        "kernel/SystemConfig": 8, "kernel/EventTrace": 4, "9e5f9046": 3, "6f669bfa": 2,
    }


def test_too_many_kinds_are_reported(etwmeter, tmp_path):
    blank = Event(*[0] * len(Event._fields))._replace(
        provider=bytes([1] * 16), activity=bytes(16), extended=[], payload=b"")
    kinds = (blank._replace(id=n % 65536, version=n // 65536) for n in range(65540))
    path = write_trace(tmp_path / "kinds.etl", kinds)
    for command in ["summary"], ["providers", "--trace"]:
        assert "records are only in the total" in etwmeter(*command, path, expect=3).stderr
