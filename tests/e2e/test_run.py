"""`run` on a simulated host gives what `replay` gives, and the right times."""

import struct
import uuid

import pytest

from backends import collector, prometheus
from etwsim import kernel_event, tracelogging, wide
from exposition import replay
from live_agent import APP, DNS, HTTP, PROCESS, SCHANNEL, SERVICES, SMB
from live_agent import Agent, counting, counting_app
from otlp_json import attributes, duration_ns, pack_points, printed_points

EVERY_SPAN = {"pack": "httpsys", "params": {"slow": "0s", "trace_rate": 1000}}


def test_run_needs_windows(etwmeter):
    assert "'etwmeter replay" in etwmeter("run", expect=2).stderr


@pytest.mark.parametrize(
    "name, packs, consumers, spans",
    [
        ("httpsys-server-win7", [EVERY_SPAN], 1, 291),
        ("kernel-clr-compressed-win8", ["process", "disk", "memory", "dotnet"], 2, 0),
        ("kernel-network-manifest-win7", [{"pack": "net", "params": {"bytes": True}}], 2, 0),
    ],
)
def test_same_figures_as_replay(host, etwmeter, trace, name, packs, consumers, spans):
    host.configure(trace=trace(name))
    with collector() as receiver:
        agent = Agent(host, *packs, consumers=consumers, args=["--otlp", receiver.endpoint])
        agent.wait_for("etwmeter_pack_up", len(packs))
        host.feed(trace(name))
        agent.wait_for("etwmeter_session_lag_seconds", 0)
        wanted = replay(etwmeter, trace(name), "--config", host.folder / "c.yaml").of_packs()
        assert len(wanted) > 3

        as_text = {"etwmeter": {"scrape_protocols": ["PrometheusText0.0.4"]}}
        with prometheus(agent.port, jobs=as_text) as server:
            server.wait_until("etwmeter_pack_up")
            rows = server.query('{job="etwmeter",__name__!~"etwmeter_.*|scrape_.*|up|target_info"}')
        page = agent.page()
        agent.stop()

    def comparable(name, labels):
        own = {
            key: value
            for key, value in dict(labels).items()
            if key not in ("__name__", "job", "instance")
        }
        return name, frozenset({**own, "le": float(own.get("le", 0))}.items())

    scraped = {comparable(labels["__name__"], labels): value for labels, value in rows}
    # A level that a scrape has seen stays on the page when it falls to zero.
    scraped = {key: value for key, value in scraped.items() if value}
    assert set(scraped) == {comparable(*key) for key, value in wanted.items() if value}
    for (metric, labels), value in wanted.items():
        # Times are rounded to 100 ns from the clock's origin, which is not the recording's.
        slack = 5e-6 if metric.endswith(("seconds_sum", "seconds_total")) else 0
        assert scraped.get(comparable(metric, labels), 0) == pytest.approx(value, rel=0, abs=slack)
    assert pack_points(receiver) == printed_points(page)
    assert len(receiver.spans()) == spans
    for loss in "events_dropped", "events_late", "session_events_lost", "schemas_missed":
        assert page.sum(f"etwmeter_{loss}_total") == 0
    assert host.sessions() == {}


@pytest.mark.parametrize("cpus", [2, 256])
def test_the_default_configuration_starts(host, cpus):
    host.configure(cpus=cpus, nonpaged_bytes=256 * 2**20)
    for provider in PROCESS, DNS, SERVICES, SMB, SCHANNEL:
        host.register(provider, pid=4, kernel=True)
    agent = Agent(host, consumers=2)
    page = agent.wait_for("etwmeter_pack_up", 8)
    assert set(page.by("pack", "etwmeter_pack_up")) == {
        "process", "disk", "dns", "memory", "host", "services", "smb", "tls"
    }
    assert page.by("session", "etwmeter_session_up") == {"etwmeter": 1, "etwmeter-kernel": 1}
    assert agent.is_ready()
    for session in host.sessions().values():
        assert session["min_buffers"] >= 2 * cpus

    host.emit(kernel_event("DiskIo", 10, struct.pack("<3I28xQI", 0, 0, 512, 1, 0), 3, cpu=cpus - 1))
    agent.wait_for("process_disk_io_bytes_total", 512)
    assert "warning" not in agent.stop()


def request(host, number, between):
    """Returns the true duration in seconds."""
    activity = str(uuid.UUID(int=number))
    start = host.emit(HTTP, 1, bytes(20), keywords=2, related=activity)
    between()
    end = host.emit(HTTP, 12, struct.pack("<QH", 0, 200), keywords=2, activity=activity, cpu=1)
    return (end - start) / host.frequency


def test_a_clock_correction_moves_times_but_not_durations(host):
    host.register(HTTP, pid=4, kernel=True)
    with collector() as receiver:
        agent = Agent(
            host,
            EVERY_SPAN,
            args=["--otlp", receiver.endpoint],
            exporters={"otlp": {"interval": "500ms"}},
        )
        truths = []
        for number, step in enumerate([0, 7200, -3600], 1):
            seconds = request(host, number, lambda: host.step_wall_clock(step))
            truths.append((seconds, host.unix_time()))
            agent.wait_for("etwmeter_otlp_delivered_total", number, signal="spans")
        agent.stop()

    for span, (seconds, end) in zip(receiver.spans(), truths, strict=True):
        assert duration_ns(span) / 1e9 == pytest.approx(seconds, abs=2e-7)
        assert int(span["endTimeUnixNano"]) / 1e9 == pytest.approx(end, abs=60)
    points = [
        point
        for metric in receiver.metrics()
        if metric["name"] == "http.server.request.duration"
        for point in metric["exponentialHistogram"]["dataPoints"]
    ]
    assert len(points) > 2
    assert len({point["startTimeUnixNano"] for point in points}) == 1
    assert attributes(points[-1])["http.response.status_code"] == "200"


def test_a_session_on_the_wall_clock_cannot_drag_time_ahead(host):
    host.register(APP)
    host.register(HTTP, pid=4, kernel=True)
    host.foreign_session("Other", providers=[APP], clock=2)
    other = {**counting_app(), "session": "other"}
    agent = Agent(host, "httpsys", other, sessions={"other": {"attach": "Other"}}, consumers=2)
    host.step_wall_clock(3600)
    host.emit(APP, 1, keywords=1)
    host.flush()
    agent.wait_for("n_total", 1)
    request(host, 1, lambda: agent.wait_for("etwmeter_spans_open", 1))
    agent.wait_for("http_server_request_duration_seconds_count", 1, http_response_status_code=200)


def test_sleep_is_not_counted_into_a_duration(host):
    host.register(HTTP, pid=4, kernel=True)
    agent = Agent(host, "httpsys")

    def sleep():
        agent.wait_for("etwmeter_spans_open", 1)
        host.sleep(120)
        agent.wait_for("etwmeter_spans_ended_total", 1, outcome="lost")

    request(host, 1, sleep)
    seconds = request(host, 2, lambda: None)
    page = agent.wait_for("http_server_request_duration_seconds_count", 1)
    assert page.sum("http_server_request_duration_seconds_sum") == pytest.approx(seconds, abs=2e-7)
    assert page.sum("etwmeter_rule_skipped_total", reason="unmatched") == 1


def test_spans_time_out_while_the_session_is_silent(host):
    host.register(HTTP, pid=4, kernel=True)
    agent = Agent(host, "httpsys")
    host.emit(HTTP, 1, bytes(20), keywords=2, related=APP)
    host.advance(310, speed=100)
    agent.wait_for("http_server_request_duration_seconds_sum", 300, error_type="timeout")


def test_each_pack_reads_its_own_session_through_its_own_filters(host):
    host.register(APP, pid=1000)
    host.register(APP, pid=2000)
    agent = Agent(
        host,
        counting_app("1-2", name="both"),
        counting_app("1-2", name="narrow", not_ids=2, pids=2000),
        {**counting_app("1-2", name="apart"), "session": "second"},
        sessions={"second": {}},
        consumers=2,
    )
    for id in 1, 2:
        for pid in 1000, 2000:
            host.emit(APP, id, keywords=1, pid=pid)
    page = agent.wait_for("etwmeter_events_total", 8)
    assert [page.sum(f"{name}_total") for name in ("both", "narrow", "apart")] == [4, 1, 4]


def test_tracelogging_and_extended_data(host):
    host.register("Shop.Billing")
    labels = {"sid": "$sid", "session": "$session", "key": "$process_key", "box": "$container"}
    agent = Agent(host, counting("Shop.Billing", "Paid", labels={**labels, "who": "Who"}))
    extended = {
        2: bytes([1, 1, 0, 0, 0, 0, 0, 5, 18, 0, 0, 0]),
        3: struct.pack("<I", 7),
        13: struct.pack("<Q", 2**40),
        16: APP.encode(),
    }
    host.emit(tracelogging("Shop.Billing", "Sent", {"Who": "x"}))
    host.emit(tracelogging("Shop.Billing", "Paid", {"Who": "Zoë"}, extended))
    assert agent.wait_for("n_total", 1).rows("n_total") == [
        ({"sid": "S-1-5-18", "session": "7", "key": str(2**40), "box": APP, "who": "Zoë"}, 1)
    ]


MANIFEST = """<instrumentationManifest><instrumentation><events>
<provider name="{name}" guid="{{{guid}}}"><keywords><keyword name="k" mask="0x40"/></keywords>
<events><event value="{id}" level="win:Warning" keywords="k" template="t"/></events>
<templates><template tid="t">{fields}</template></templates>
</provider></events></instrumentation></instrumentationManifest>"""


def install(host, name, guid, id, **fields):
    data = "".join(f'<data name="{key}" inType="win:{kind}"/>' for key, kind in fields.items())
    (host.folder / "m.man").write_text(MANIFEST.format(name=name, guid=guid, id=id, fields=data))
    host.install(manifest=host.folder / "m.man")
    host.register(guid)


def test_an_installed_provider_gives_its_guid_settings_and_fields(host):
    install(host, "Contoso-Shop", APP, 9, Item="UnicodeString")
    agent = Agent(host, counting("contoso-shop", "9", labels={"item": "Item"}))
    enabled = host.sessions()["etwmeter"]["providers"][APP]
    assert (enabled["level"], enabled["any"]) == (3, 0x40)
    host.emit(APP, 9, wide("tea"), level=3, keywords=0x40, count=50)
    agent.wait_for("n_total", 50, item="tea")
    assert host.tdh_calls() == {(APP, 9, 0): 1}


def test_the_hosts_schema_wins_and_is_asked_for_once(host):
    install(host, "Microsoft-Windows-HttpService", HTTP, 12, New="UInt32", HttpStatus="UInt16")
    host.delay("TdhGetEventInformation", 0.3)
    agent = Agent(host, counting(HTTP, "12", labels={"status": "HttpStatus"}))
    host.emit(HTTP, 12, struct.pack("<IH4x", 1, 418), keywords=6, count=200)
    host.emit(HTTP, 12, struct.pack("<IH4x", 1, 418), keywords=6, version=9, count=5)
    agent.wait_for("n_total", 200, status=418)
    agent.wait_for("etwmeter_rule_skipped_total", 5, reason="no_schema")
    assert host.tdh_calls() == {(HTTP, 12, 0): 1, (HTTP, 12, 9): 1}
