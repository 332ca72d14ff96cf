"""Elements, members and raw reads, on traces recorded on Windows."""

from exposition import replay


def aggregate(expected, name):
    [value] = [item["value"] for item in expected["aggregates"] if item["name"] == name]
    return value


def count_by(etwmeter, path, folder, provider, events, **labels):
    pack = folder / "p.yaml"
    pack.write_text(f"pack: p\nproviders: {{t: {provider}}}\nmetrics:\n"
                    f"- {{counter: c, from: t/{events}, labels: {labels}}}\n")
    return replay(etwmeter, path, "--pack", pack)


def test_members_of_a_struct(etwmeter, trace, expected, tmp_path):
    name = "tracelogging-struct-compressed"
    fields = aggregate(expected(name), "tracelogging_first_event_fields")["MySource/TestEvent"]
    page = count_by(etwmeter, trace(name), tmp_path, "MySource", "TestEvent", c="a.c", b="a.b")
    assert page.rows("c_total") == [(fields["a"], 1)]


def test_elements_of_an_array_of_structs(etwmeter, trace, expected, tmp_path):
    provider = "Microsoft-Diagnostics-DiagnosticSource"
    firsts = aggregate(expected("multi-user"), "tracelogging_first_event_fields")
    first, second = firsts[f"{provider}/Activity1Start"]["Arguments"]
    page = count_by(etwmeter, trace("multi-user"), tmp_path, provider, "Activity1Start",
                    a="Arguments[0].Value", b="Arguments[1].Key", c="Arguments[2].Key")
    assert page.rows("c_total") == [({"a": first["Value"], "b": second["Key"]}, 1)]


def test_raw_reads(etwmeter, trace, expected, tmp_path):
    name, provider = "httpsys-server-win7", "Microsoft-Windows-HttpService"
    # Event 2 is a pointer, a 32-bit verb and the URL; 10 and 12 are a 64-bit id and the status.
    page = count_by(etwmeter, trace(name), tmp_path, provider, "2", url="wstr(12)")
    assert page.by("url", "c_total") == aggregate(expected(name), "http_requests_by_url")
    page = count_by(etwmeter, trace(name), tmp_path, provider, "10|12", status="u16(8)")
    assert page.by("status", "c_total") == aggregate(expected(name), "http_responses_by_status")
