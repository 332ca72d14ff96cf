"""`summary` against the counts recorded beside each real trace."""

import json
from collections import Counter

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
