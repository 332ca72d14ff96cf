"""`run` under kills, loss, strangers and refusals."""

import random
import re
import struct

import pytest

from backends import collector
from etwsim import Settings
from live_agent import APP, HTTP, Agent, counting, counting_app, write_config
from otlp_json import pack_points

OURS = {"etwmeter", "etwmeter-kernel"}
LOSSES = [
    "session_events_lost",
    "session_realtime_buffers_lost",
    "session_log_buffers_lost",
    "events_dropped",
]


@pytest.fixture
def app(host):
    host.register(APP)
    return host.event(APP, 1, keywords=1)


def losses(page):
    return [page.sum(f"etwmeter_{name}_total") for name in LOSSES]


def test_kills_leave_only_the_configured_sessions(host, app):
    """Each run is killed after another number of ETW calls, from its first one on."""
    host.foreign_session("Stranger", providers=[APP])
    load = host.load(app, rate=1000)
    choices = random.Random(1)
    for _ in range(100):
        config = write_config(host.folder, counting_app(), "disk")
        limit = len(host.calls()) + choices.randrange(1, 25)
        agent = host.start("run", *config, "--listen", "127.0.0.1:0")
        agent.wait_until(lambda: len(host.calls()) >= limit or "serving" in agent.stderr, "calls")
        host.kill(agent)
        assert "error" not in agent.stderr
        assert set(host.sessions()) <= OURS | {"Stranger"}
    load.stop()

    agent = Agent(
        host, {**counting_app(), "session": "renamed"}, sessions={"renamed": {"flush": "2s"}}
    )
    assert {
        name: each["flush_timer"] for name, each in host.sessions().items() if not each["foreign"]
    } == {"renamed": 2}
    agent.stop()
    assert list(host.sessions()) == ["Stranger"]


@pytest.mark.parametrize("drain_seconds", [0, 1])
def test_a_stop_under_load_loses_no_delivered_event(host, app, drain_seconds):
    host.configure(drain_seconds=drain_seconds)
    with collector() as receiver:
        agent = Agent(host, counting_app(), "disk", consumers=2, args=["--otlp", receiver.endpoint])
        load = host.load(app, rate=20_000)
        agent.process.wait_until(lambda: agent.page().sum("n_total") > 1000, "events")
        agent.stop()
        load.stop()
    assert host.sessions() == {}
    assert host.delivered()[APP, 1] == host.accepted()[APP, 1]
    assert pack_points(receiver) == {(frozenset(), host.delivered()[APP, 1]): 1}
    stops = [call for call in host.calls("ControlTraceW") if call["control"] == "stop"]
    assert {call["session"]: call["providers"] for call in stops} == dict.fromkeys(OURS, [])


@pytest.mark.parametrize("notice", [True, False])
def test_each_kind_of_loss_has_its_own_metric(host, app, notice):
    agent = Agent(host, counting_app())
    totals = [0, 0, 0, 0]
    assert losses(agent.page()) == totals
    for index, kind in enumerate(["events", "realtime_buffers", "log_buffers"]):
        totals[index] = 7 + index
        host.lose(**{kind: totals[index]}, notice=notice)
        assert losses(agent.wait_for(f"etwmeter_{LOSSES[index]}_total", totals[index])) == totals


def test_the_other_statistics_are_the_sessions(host, app):
    agent = Agent(host, counting_app())
    host.emit(app, count=3)
    agent.wait_for("etwmeter_events_total", 3, session="etwmeter")
    session = host.sessions()["etwmeter"]
    assert session["buffers_written"] > 0
    agent.wait_for("etwmeter_session_buffers_written_total", session["buffers_written"])
    agent.wait_for("etwmeter_session_buffers", session["buffers"])
    agent.wait_for("etwmeter_session_free_buffers", session["free_buffers"])


def test_a_stalled_consumer_shows_as_events_lost(host, app):
    agent = Agent(
        host, counting_app(), sessions={"etwmeter": {"buffer_size": "4KiB", "max_buffers": 8}}
    )
    host.stall()
    host.emit(app, count=2000)
    host.resume()
    lost = host.sessions()["etwmeter"]["events_lost"]
    assert lost > 1000
    agent.wait_for("etwmeter_session_events_lost_total", lost)
    agent.wait_for("n_total", 2000 - lost)


def test_the_agents_own_drops_are_counted_apart(host, app):
    """Each event costs the rule far more than it costs to deliver."""
    slow = {
        "providers": {"p": {"name": HTTP}},
        "metrics": [{"counter": "n", "from": "p/2", "if": f"!glob(Url, '*{'a' * 40}b')"}],
    }
    host.register(HTTP)
    agent = Agent(host, slow, limits={"reorder": "0s"})
    event = host.event(HTTP, 2, bytes(12) + "a".encode("utf-16-le") * 25000, keywords=2)
    load = host.load(event, rate=1000)
    agent.process.wait_until(lambda: agent.page().sum("etwmeter_events_dropped_total") > 0, "drops")
    load.stop()
    host.flush()
    page = agent.wait_for("etwmeter_session_lag_seconds", 0)
    assert (
        page.sum("n_total") + page.sum("etwmeter_events_dropped_total") == host.delivered()[HTTP, 2]
    )


def test_loss_discards_open_spans_and_repeats_the_rundown(host):
    host.register(HTTP, pid=4, kernel=True)
    agent = Agent(host, "httpsys", counting(HTTP, "2", rundown=True))
    host.advance(61)
    host.emit(HTTP, 1, bytes(20), keywords=2, related=APP)
    agent.wait_for("etwmeter_spans_open", 1)
    for _ in range(2):
        host.lose(events=1)
    host.emit(HTTP, 12, struct.pack("<QH", 0, 200), keywords=2, activity=APP)
    page = agent.wait_for("etwmeter_rule_skipped_total", 1, reason="unmatched")
    assert page.sum("etwmeter_spans_ended_total", outcome="lost") == 1
    assert [call["control"] for call in host.calls("EnableTraceEx2")].count("capture_state") == 2


def test_totals_hold_across_a_wrap_and_a_restart(host, app):
    agent = Agent(host, counting_app())
    for total in 2**30, 2**31, 3 * 2**30, 2**32 - 5:
        host.set_counters(events_lost=total)
        agent.wait_for("etwmeter_session_events_lost_total", total)
    host.lose(events=10)
    agent.wait_for("etwmeter_session_events_lost_total", 2**32 + 5)
    host.stop_session()
    agent.wait_for("etwmeter_session_restarts_total", 1)
    host.lose(events=2)
    agent.wait_for("etwmeter_session_events_lost_total", 2**32 + 7)


def test_a_stopped_session_shows_as_down_and_recovers(host, app):
    agent = Agent(host, counting_app(), "memory", consumers=2)
    before = host.sessions()["etwmeter"]["providers"]
    host.fail("StartTraceW", 1450, times=None)
    host.stop_session("etwmeter")
    agent.wait_for("etwmeter_session_up", 0, session="etwmeter")
    page = agent.wait_for("etwmeter_pack_up", 0, pack="pack0")
    assert page.sum("etwmeter_pack_up", pack="memory") == 1
    assert not agent.is_ready()

    host.heal()
    page = agent.wait_for("etwmeter_pack_up", 2)
    assert page.by("session", "etwmeter_session_restarts_total") == {
        "etwmeter": 1,
        "etwmeter-kernel": 0,
    }
    assert agent.is_ready() and host.sessions()["etwmeter"]["providers"] == before
    host.emit(app)
    agent.wait_for("n_total", 1)
    assert "warning: session 'etwmeter'" in agent.stop()


def test_a_stranger_who_takes_our_name_is_left_alone(host, app):
    agent = Agent(host, counting_app())
    host.restart_session("etwmeter", same_guid=False)
    agent.wait_for("etwmeter_session_up", 0)
    host.advance(10)
    assert agent.page().sum("etwmeter_session_up") == 0
    agent.stop()
    assert host.sessions()["etwmeter"]["foreign"]


def test_an_attached_session_is_awaited_read_and_never_changed(host, app):
    agent = Agent(
        host,
        {**counting_app(), "session": "app"},
        sessions={"app": {"attach": "Billing"}},
        consumers=0,
    )
    assert agent.page().by("session", "etwmeter_session_up") == {"Billing": 0}
    for round in 1, 2:
        host.foreign_session("Billing", providers=[APP])
        agent.wait_for("etwmeter_pack_up", 1)
        host.emit(app)
        agent.wait_for("n_total", round)
        if round == 1:
            host.stop_session()
            agent.wait_for("etwmeter_session_up", 0)
    agent.stop()
    assert list(host.sessions()) == ["Billing"]
    assert host.calls("EnableTraceEx2") == host.calls("StartTraceW") == []


def test_one_failing_provider_degrades_only_its_pack(host, app):
    host.register(HTTP, pid=4, kernel=True)
    for number in range(8):
        host.foreign_session(f"Tool{number}", providers=[HTTP])
    agent = Agent(host, counting_app(), "httpsys")
    host.emit(app)
    assert agent.wait_for("n_total", 1).by("pack", "etwmeter_pack_up") == {"pack0": 1, "httpsys": 0}
    assert "Microsoft-Windows-HttpService" in agent.process.stderr
    host.stop_session("Tool0")
    agent.wait_for("etwmeter_pack_up", 2)


def test_a_missing_profile_privilege_degrades_only_sampling(host):
    host.configure(profile_privilege=False)
    agent = Agent(host, counting("kernel/PerfInfo", "46"), "memory", consumers=2)
    assert agent.page().by("pack", "etwmeter_pack_up") == {"pack0": 0, "memory": 1}
    assert "SeSystemProfilePrivilege" in agent.stop()


def refusal(host, *packs, **config):
    before = set(host.sessions())
    done = host.run(
        "run", *write_config(host.folder, *packs, **config), "--listen", "127.0.0.1:0", expect=1
    )
    assert set(host.sessions()) == before
    assert "etwmeter: error: " in done.stderr
    return done.stderr


def test_one_instance_at_a_time(host, app):
    agent = Agent(host, counting_app())
    assert "another" in refusal(host, counting_app())
    host.emit(app)
    assert agent.wait_for("n_total", 1).sum("etwmeter_session_restarts_total") == 0


@pytest.mark.parametrize(
    "rights, missing",
    [
        ("none", "TRACELOG_CREATE_REALTIME"),
        ("log_users", "TRACELOG_ACCESS_KERNEL_LOGGER"),
    ],
)
def test_access_denied_names_the_right(host, app, rights, missing):
    host.configure(rights=rights)
    assert missing in refusal(host, counting_app(), "disk")


@pytest.mark.parametrize("count, system", [(64, False), (6, True)])
def test_no_free_slot_lists_the_holders(host, count, system):
    for number in range(count):
        host.foreign_session(f"Tool{number}", system=system)
    message = refusal(host, "disk")
    assert len(set(re.findall(r"Tool\d+", message))) == count


@pytest.mark.parametrize("name", ["etwmeter-kernel", "NT Kernel Logger"])
def test_a_strangers_session_is_never_evicted(host, name):
    guid = "9e814aad-3204-11d2-9a82-006008a86939" if name.startswith("NT") else None
    host.foreign_session(name, guid, system=True)
    assert name in refusal(host, "disk", sessions={"etwmeter-kernel": {"name": name}})


def test_a_session_that_cannot_be_queried_does_not_look_sound(host, app):
    agent = Agent(host, counting_app())
    host.fail("ControlTraceW", 5, times=None, control="query")
    host.lose(events=9, notice=False)
    agent.wait_for("etwmeter_session_up", 0)
    host.heal()
    assert agent.wait_for("etwmeter_session_up", 1).sum("etwmeter_session_events_lost_total") == 9
    host.fail("ControlTraceW", 5, times=None, control="query")
    log = agent.stop()
    assert "cannot read its statistics" in log and "so it is left running" in log


def test_the_hardware_loggers_name_is_reserved(host):
    packs = counting("kernel/SystemConfig", "10", name="c"), {**counting_app(), "session": "own"}
    config = write_config(host.folder, *packs, sessions={"own": {"name": "etwmeter-kernel-config"}})
    assert "is needed for" in host.run("run", *config, "--listen", "127.0.0.1:0", expect=2).stderr


def test_windows_may_do_the_opposite_wherever_it_is_not_known(host, app):
    switches = """bad_filters_refused filters_all_apply counters_wrap query_clears_counters
        header_events open_checks_session private_rundown_repeats private_sysconfig
        stack_filter_before_1709 other_stack_hooks unregistered_level_update_fails""".split()
    host.configure(build=14393, **{name: not getattr(Settings(), name) for name in switches})
    own = counting_app("1-2", pids=1000, stacks=1, extended="container", not_ids=2)
    agent = Agent(
        host, own, "httpsys", counting("kernel/DiskIo", "10", name="d", stacks=True), consumers=2
    )
    for round in 1, 2:
        agent.wait_for("etwmeter_pack_up", 3)
        for id, pid in (2, 1000), (1, 2000), (1, 1000):
            host.emit(APP, id, keywords=1, pid=pid)
        host.lose("etwmeter", events=3)
        agent.wait_for("etwmeter_session_events_lost_total", 3 * round)
        agent.wait_for("n_total", round)
        host.stop_session()
        agent.wait_for("etwmeter_session_restarts_total", 2 * round)
    agent.stop()
    assert host.sessions() == {}
