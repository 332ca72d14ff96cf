"""Logs, parents and trimming on a real trace; mistakes in packs; the reference's own examples."""

import json
import re
from collections import Counter

import pytest

from backends import collector
from exposition import Page, replay
from otlp_json import attributes
from processes import ROOT
from web_pack import REQUESTS, TRACE

HTTP = {"http": "Microsoft-Windows-HttpService"}


def configure(folder, entry, pack=None, **config):
    if pack is not None:
        (folder / "p.yaml").write_text(json.dumps({"pack": "p", "providers": HTTP, **pack}))
    (folder / "c.yaml").write_text(json.dumps({"packs": [entry], **config}))
    return "--config", folder / "c.yaml"


def replay_logs(program, path, folder, pack, *args, **entry):
    config = configure(folder, {"file": "p.yaml", **entry}, pack,
                       exporters={"file": {"path": "out.jsonl"}})
    done = program("replay", path, *config, *args)
    lines = (folder / "out.jsonl").read_text(encoding="utf-8").splitlines()
    return done, [json.loads(line) for line in lines]


def test_records_have_the_headers_of_the_trace(etwmeter, trace, expected, tmp_path):
    pack = {"logs": [{"log": "all", "from": "http/0-100", "rate": 100000}]}
    _, records = replay_logs(etwmeter, trace(TRACE), tmp_path, pack)
    headers = [record["attributes"] for record in records]
    assert Counter((each["etw.provider.id"], each["etw.event.id"], each["etw.opcode"],
                    each["etw.version"]) for each in headers) == {
        (row["provider"], row["id"], row["opcode"], row["version"]): row["count"]
        for row in expected(TRACE)["per_event"]["counts"] if row["id"] is not None}
    assert records[-1]["time"] == expected(TRACE)["records"]["last_utc"]
    assert all(name.startswith("etw.") for each in headers for name in each)
    assert not any("body" in record for record in records)


def test_a_tracelogging_record_has_its_events_name(etwmeter, trace, tmp_path):
    pack = {"providers": {"sih": "SIHTraceLogging"}, "logs": [{"log": "l", "from": "sih/sih"}]}
    _, records = replay_logs(etwmeter, trace("tracelogging-sih"), tmp_path, pack)
    assert {record["attributes"]["etw.event.name"] for record in records} == {"SIH"}


def test_records_above_the_rate_are_counted_and_reported(etwmeter, trace, tmp_path):
    pack = {"logs": [{"log": "l", "from": "http/1", "rate": 0.001}]}
    done, records = replay_logs(etwmeter, trace(TRACE), tmp_path, pack)
    assert len(records) == 1
    assert Page(done.stdout).by("reason", "etwmeter_rule_skipped_total", rule="log/l") == {
        "rate_limit": REQUESTS - 1}
    assert f"log/l skipped {REQUESTS - 1} " in done.stderr


@pytest.mark.parametrize("args, params, count", [
    ((), {}, 2),
    ((), {"codes": 304}, 289),
    ((), {"codes": []}, 0),
    (("--set", "p.codes=200, 304"), {"codes": []}, REQUESTS),
    (("--set", "p.codes="), {}, 0),
])
def test_a_list_param_can_be_changed(etwmeter, trace, tmp_path, args, params, count):
    pack = {"params": {"codes": [200, 404]},
            "metrics": [{"counter": "n", "from": "http/10|12", "if": "HttpStatus in param.codes"}]}
    config = configure(tmp_path, {"file": "p.yaml", "params": params}, pack)
    assert replay(etwmeter, trace(TRACE), *config, *args).sum("n_total") == count


def test_each_request_has_its_handler_as_a_child(etwmeter, trace, tmp_path):
    traced = {"rate": 10000, "attributes": {"id": "id"}}
    named = {"set": {"id": "hex(RequestId)"}}
    config = configure(tmp_path, {"file": "p.yaml"}, {"spans": {
        "handler": {"start": {"from": "http/3", **named}, "stop": {"from": "http/4|8"},
                    "parent": {"span": "request", "key": "$activity"}, "trace": traced},
        "request": {"start": {"from": "http/1", "key": "$related", **named},
                    "stop": {"from": "http/10|12"}, "trace": traced},
    }})
    with collector() as receiver:
        etwmeter("replay", trace(TRACE), *config, "--otlp", receiver.endpoint)
    requests = {span["spanId"]: span for span in receiver.spans() if span["name"] == "request"}
    handlers = [span for span in receiver.spans() if span["name"] == "handler"]
    assert len({span["traceId"] for span in requests.values()}) == len(handlers) == REQUESTS
    for handler in handlers:
        request = requests.pop(handler["parentSpanId"])
        assert handler["traceId"] == request["traceId"]
        assert attributes(handler) == attributes(request)
        assert not request.get("parentSpanId")


TRIMMED = {
    "spans": {"request": {"start": {"from": "http/1", "key": "$related"},
                          "stop": {"from": "http/10|12"}, "trace": {}}},
    "metrics": [
        {"counter": "answers", "from": "http/10|12", "top": {"status": 1},
         "labels": {"status": "HttpStatus", "kind": "'any'"}},
        {"counter": "requests", "from": "span/request"},
    ],
    "logs": [{"log": "parsed", "from": "http/2", "attributes": {"url": "Url", "verb": "HttpVerb"}}],
}


def test_dropped_labels_leave_the_totals(etwmeter, trace, tmp_path):
    done, records = replay_logs(etwmeter, trace(TRACE), tmp_path, TRIMMED,
                                drop_labels=["Status", "url"])
    assert Page(done.stdout).rows("answers_total") == [({"kind": "any"}, REQUESTS)]
    assert {name for record in records for name in record["attributes"]
            if not name.startswith("etw.")} == {"verb"}


@pytest.mark.parametrize("disable, requests, spans, logs", [
    ("parsed", REQUESTS, REQUESTS, False),
    ("requests", 0, REQUESTS, True),
    ("request", REQUESTS, REQUESTS, True),
    (["request", "requests"], 0, 0, True),
])
def test_disabled_parts_do_not_run(etwmeter, trace, tmp_path, disable, requests, spans, logs):
    done, records = replay_logs(etwmeter, trace(TRACE), tmp_path, TRIMMED, disable=disable)
    page = Page(done.stdout)
    assert page.sum("answers_total") == REQUESTS
    assert (page.sum("requests_total"), page.sum("etwmeter_spans_ended_total"), bool(records)) == (
        requests, spans, logs)


@pytest.mark.parametrize("entry, cause", [
    ({"pack": "httpsys", "drop_labels": "url.pth"}, "'url.pth'; did you mean 'url.path'?"),
    ({"pack": "disk", "drop_labels": "url.path"}, "no label or attribute 'url.path'"),
    ({"pack": "httpsys", "disable": "reqest"}, "'reqest'; did you mean 'request'?"),
    ({"pack": "httpsys", "disable": {"request": True}}, "expected text, found a map"),
])
def test_trimming_needs_a_name_that_the_pack_has(etwmeter, tmp_path, entry, cause):
    stderr = etwmeter("check", *configure(tmp_path, entry), expect=2).stderr
    assert cause in stderr and "c.yaml:1:" in stderr


def test_a_label_can_be_dropped_from_all_packs(etwmeter, demo_trace, tmp_path):
    entry = {"pack": "all", "drop_labels": "process.executable.name"}
    whole = replay(etwmeter, demo_trace, "--pack", "all")
    done = etwmeter("replay", demo_trace, *configure(tmp_path, entry))
    assert "process_executable_name" not in done.stdout
    assert Page(done.stdout).sum("process_disk_io_bytes_total") == whole.sum(
        "process_disk_io_bytes_total") > 0


# Each line that ends in # has one mistake. The other lines depend on those.
MISTAKES = """\
pack: p
tier: often  #
param:  #
  slow: 1s
  broken: {a: 1}  #
providers:
  http: {name: Microsoft-Windows-HttpService, level: high}  #
  gone: Microsoft-Windows-HttpServce  #
maps:
  verb: {4: GET, x: POST}  #
tables:
  site:
    max: 0  #
    put: {from: http/3, key: RequestId, sett: {id: SiteId}}  #
spans:
  request:
    timeout: param.broken
    overlap: stack  #
    strat: {from: http/1, key: $related, set: {peer: RemoteAddr}}  #
    update: {from: gone/2, set: {path: Url}}
    stop: {from: http/10, set: {status: HttpStatos}}  #
    parent: {span: nobody}  #
    trace: {if: $duration > param.slow, attributes: {path: path, peer: peer}}
metrics:
  - histogram: a
    unti: s  #
    from: span/request
    value: $duration
    labels: {status: status, site: "site[1].id", verb: "verb[4]"}
    top: {staus: 3}  #
  - {counter: b, from: htp/1, value: Nothing}  #
  - {counter: c, from: http/1, max: none, labels: {a: RequestId}}  #
  - {counter: c, from: http/1, max: 5, labels: {a: RequestId}}
  - {gauge: c, from: http/1, value: RequestId}  #
logs:
  - log: l
    from: http/2
    severity: loud  #
    body: Uri  #
    rate: -1  #
"""


def test_check_lists_each_mistake_and_nothing_that_follows_from_one(etwmeter, tmp_path):
    (tmp_path / "p.yaml").write_text(MISTAKES)
    stderr = etwmeter("check", "--pack", "p.yaml", cwd=tmp_path, expect=2).stderr
    assert [int(line) for line in re.findall(r"^p\.yaml:(\d+):\d+: error", stderr, re.M)] == [
        number for number, line in enumerate(MISTAKES.split("\n"), 1) if line.endswith("#")], stderr


def test_the_examples_of_the_reference_work(etwmeter, tmp_path):
    page = (ROOT / "docs/packs.md").read_text(encoding="utf-8")
    examples = re.findall(r"```yaml\n(.*?)```", page, re.S)
    assert any("\ntests:" in text for text in examples)
    for text in examples:
        (tmp_path / "example.yaml").write_text(text)
        etwmeter("test" if "\ntests:" in text else "check",
                 "--config" if text.startswith("packs:") else "--pack", tmp_path / "example.yaml")
