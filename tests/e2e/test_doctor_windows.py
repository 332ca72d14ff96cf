"""`doctor` on a simulated host: it passes a healthy one, and names the cause of each fault."""

import contextlib
import json
import socket

import pytest

from doctor_report import ANY_PORT, Report
from etwsim_events import guid_text, hash_name
from live_agent import APP, Agent, counting_app, write_config
from otlp_receiver import Receiver
from processes import free_port, wait_until
from service_host import wine

OWN = guid_text(hash_name("Etwmeter-Doctor"))
OWN_TRACELOGGING = guid_text(hash_name("Etwmeter-Doctor-TraceLogging"))
PROCESSES = {"providers": {"k": "kernel/Process"}, "metrics": [{"counter": "k", "from": "k/1"}]}
SAMPLES = {"providers": {"k": "kernel/PerfInfo"}, "metrics": [{"counter": "s", "from": "k/46"}]}


@pytest.fixture
def examine(host):
    """Asserts that the host's sessions are afterwards as they were."""
    host.register(APP)

    def state():
        return {name: (each["handle"], each["flags"], each["providers"])
                for name, each in host.sessions().items()}

    def examine(*packs, expect=1, args=ANY_PORT, **config):
        before = state()
        report = Report(host.run, *write_config(host.folder, *packs or [counting_app()], **config),
                        *args, expect=expect)
        assert state() == before
        return report

    return examine


def cut_self_test_short(host):
    """For tests of other checks, which then end seconds sooner."""
    host.fail("EventRegister", 5, times=None)


def other_failures(report):
    return {each["cause"]: each["detail"] for each in report.findings
            if each["status"] == "fail" and each["cause"] != "cannot_write"}


def test_healthy_host(host, examine):
    report = examine(counting_app(), PROCESSES, SAMPLES, expect=0)
    assert report.json["status"] == "pass", report.output
    assert {each["check"] for each in report.findings if each["status"] == "skip"} == {
        "service", "folders", "otlp", "certificates"}
    assert len(report.details("self-test", "pass")) == 2
    written = [(OWN, 1), (OWN, 2), (OWN_TRACELOGGING, 0)]
    assert [host.delivered()[each] for each in written] == [1, 1, 2]
    assert [call["result"] for call in host.calls("EventUnregister")] == [0, 0]
    trial = next(call for call in host.calls("EnableTraceEx2") if call["provider"] == APP)
    assert (trial["level"], trial["any"]) == (1, 2**47)


def test_no_rights(host, examine):
    host.configure(rights="none")
    report = examine()
    assert "TRACELOG_CREATE_REALTIME" in report.only("fail", "access_denied")
    assert report.details("self-test", "skip")


def test_no_rights_for_the_kernel(host, examine):
    cut_self_test_short(host)
    host.configure(rights="log_users", profile_privilege=False)
    failures = other_failures(examine(counting_app(), SAMPLES))
    assert set(failures) == {"access_denied", "no_profile_privilege"}
    assert "TRACELOG_ACCESS_KERNEL_LOGGER" in failures["access_denied"]


def test_no_slot(host, examine):
    for number in range(63):
        host.foreign_session(f"s{number}")
    cut_self_test_short(host)
    assert set(other_failures(examine())) == set()
    assert "etwmeter-kernel" in other_failures(examine(counting_app(), PROCESSES))["no_slot"]
    host.foreign_session("last \x1b[2J")
    report = examine()
    assert "s0, s1" in report.only("fail", "no_slot") and "\x1b" not in report.output


def test_no_system_logger_slot(host, examine):
    cut_self_test_short(host)
    for number in range(6):
        host.foreign_session(f"system{number}", system=True)
    assert "system5" in other_failures(examine(PROCESSES))["no_slot"]


def test_session_that_windows_refuses(host, examine):
    cut_self_test_short(host)
    host.fail("StartTraceW", 87, times=None, name="etwmeter-doctor-1")
    [(cause, detail)] = other_failures(examine()).items()
    assert cause == "session_refused" and "'etwmeter' cannot start" in detail


def test_agent_that_has_lost_events(host, examine):
    cut_self_test_short(host)
    Agent(host, counting_app())
    host.lose(events=7)
    assert "lost 7 events" in examine().only("warn", "events_lost")


def test_names_of_sessions(host, examine):
    cut_self_test_short(host)
    host.foreign_session("ETWMETER")
    assert set(other_failures(examine())) == {"name_taken"}
    attached = {**counting_app(), "session": "theirs"}
    sessions = {"theirs": {"attach": "Theirs"}}
    assert "not running" in other_failures(examine(attached, sessions=sessions))["cannot_attach"]
    host.foreign_session("Theirs")
    report = examine(attached, sessions=sessions)
    assert not other_failures(report) and APP in report.only("warn", "provider_off")


def test_providers(host, examine):
    cut_self_test_short(host)
    full, classic, denied, unknown, idle = (f"{n}" * 8 + APP[8:] for n in range(2, 7))
    host.register(full)
    for number in range(8):
        host.foreign_session(f"s{number}", providers=[full])
    host.register(classic, legacy=True)
    host.foreign_session("debugger", providers=[classic])
    host.register(denied)
    host.fail("EnableTraceEx2", 5, times=None, provider=denied)
    host.install("Contoso-Idle", idle)
    report = examine(*(counting_app(name=f"n{guid[0]}") | {
        "providers": {"p": {"name": guid, "level": 4, "any": 1}}}
        for guid in (full, classic, denied, unknown, idle)))
    found = [(each["status"], each["cause"], each["detail"]) for each in report.findings
             if each["check"] == "providers"]
    assert [each[:2] for each in found] == [
        ("fail", "provider_taken"), ("fail", "provider_taken"), ("fail", "provider_refused"),
        ("warn", "provider_unknown"), ("pass", None)]
    assert "s7" in found[0][2] and "debugger" in found[1][2]
    assert "TRACELOG_GUID_ENABLE" in found[2][2]


def test_beside_an_agent_and_after_its_death(host, examine):
    host.configure(query_clears_counters=True)
    agent = Agent(host, counting_app(), PROCESSES, consumers=2)
    listen = ("--listen", f"127.0.0.1:{agent.port}")
    host.emit(APP, 1, count=3)
    report = examine(counting_app(), PROCESSES, args=listen, expect=0)
    assert report.causes("warn") <= {"port_holder_unknown"}  # Wine may not tell the holder.
    assert report.details("providers", "pass") == [f"{APP} is enabled"]
    assert not [call for call in host.calls("ControlTraceW")
                if call["process"] != 1 and "doctor" not in call["session"]]
    host.emit(APP, 1, count=2)
    agent.wait_for("n_total", 5)
    assert "warning" not in agent.process.stderr

    cut_self_test_short(host)
    host.kill(agent.process)
    report = examine(counting_app(), PROCESSES)
    assert not other_failures(report)
    assert "'etwmeter-kernel'" in report.only("warn", "leftover")


def test_port_of_another_program(host, examine):
    cut_self_test_short(host)
    with socket.create_server(("127.0.0.1", 0)) as holder:
        report = examine(args=("--listen", f"127.0.0.1:{holder.getsockname()[1]}"))
    assert set(other_failures(report)) == {"port_in_use"}


@pytest.mark.parametrize("function, code, match, cause, words", [
    ("EventRegister", 5, {}, "cannot_write", "EventRegister: Windows error 5"),
    ("EventWriteTransfer", 8, {"channel": 11}, "cannot_write", "error 8"),
    ("ProcessTrace", 5, {}, "cannot_read", "TRACELOG_ACCESS_REALTIME"),
    ("EnableTraceEx2", 5, {"provider": OWN}, "cannot_read", "cannot be enabled"),
])
def test_call_of_the_live_path_fails(host, examine, function, code, match, cause, words):
    host.fail(function, code, times=None, **match)
    assert words in examine().only("fail", cause)


def test_events_come_out_wrong(host, examine):
    def change(event):
        if event.id == 2:
            return event._replace(payload=event.payload[:-4] + bytes(4))
        late = event.id == 0 and event.opcode == 1
        return event._replace(stamp=event.stamp - late * 30 * host.frequency)

    host.tamper(change)
    details = examine().only("fail", "wrong_result")
    assert "manifest-style events: the counter is 70001, not 70021" in details
    assert "TraceLogging events: the span lasts 30" in details


def start_without_events(host):
    host.register(APP)
    host.tamper(lambda event: None)
    doctor = host.start("doctor", *write_config(host.folder, counting_app()), *ANY_PORT)
    doctor.wait_until(lambda: [call["result"] for call in host.calls("EventWriteTransfer")]
                      == [0] * 4, "the events")
    return doctor


@pytest.mark.parametrize("disturb, words", [
    (lambda host: host.advance(20), "0 of 4 events came within 15 s"),
    (lambda host: host.lose(events=4), "the session lost events"),
    (lambda host: host.stop_session(), "the session was stopped"),
], ids=["silence", "loss", "stop"])
def test_events_do_not_come(host, disturb, words):
    doctor = start_without_events(host)
    disturb(host)
    doctor.wait(expect=1)
    assert f"FAIL  self-test      {words}" in doctor.stdout
    assert host.sessions() == {}


def test_second_doctor_leaves_the_first_alone(host):
    doctor = start_without_events(host)
    handle = host.sessions()["etwmeter-doctor"]["handle"]
    Report(host.run, *ANY_PORT, expect=1).only("fail", "doctor_running")
    assert host.sessions()["etwmeter-doctor"]["handle"] == handle
    doctor.stop(expect=1)


def test_leaves_no_session_after_ctrl_c(host):
    doctor = start_without_events(host)
    doctor.stop(expect=1)
    assert "interrupted" in doctor.stdout and host.sessions() == {}


def test_stops_what_a_killed_doctor_left(host):
    host.kill(start_without_events(host))
    assert list(host.sessions()) == ["etwmeter-doctor"]
    cut_self_test_short(host)
    assert not other_failures(Report(host.run, *ANY_PORT, expect=1))
    assert host.sessions() == {}


def installed(*args, **options):
    return wine(r"C:\Program Files\etwmeter\etwmeter.exe", *args, **options)


def test_service_that_does_not_answer(service_machine):
    machine, host = service_machine, service_machine.host
    host.program()
    cut_self_test_short(host)
    machine.service("install", "--pack", "dns", *ANY_PORT)
    host.delay("StartTraceW", 5, times=1, name="etwmeter")
    wine("sc", "start", "etwmeter")
    wait_until(lambda: host.calls("StartTraceW"), "the service to be held up")
    assert "runs as process" in other_failures(Report(installed, expect=1))["agent_silent"]


def test_variables_apply_to_the_file_of_the_service(service_machine):
    machine, host = service_machine, service_machine.host
    host.program()
    cut_self_test_short(host)
    machine.service("install", "--pack", "dns", *ANY_PORT)
    with contextlib.closing(Receiver()) as receiver:
        variable = {"OTEL_EXPORTER_OTLP_ENDPOINT": receiver.listen().endpoint}
        assert Report(installed, expect=1, env=variable).details("otlp", "pass")


def test_service(service_machine):
    machine, host = service_machine, service_machine.host
    host.program()
    host.register(APP)
    machine.service("install", *ANY_PORT)
    pack = machine.home / "mine.yaml"
    pack.write_text(json.dumps({"pack": "mine", **counting_app()}))
    machine.config.write_text(json.dumps({
        "packs": [{"file": "mine.yaml"}],
        "exporters": {"prometheus": {"listen": f"127.0.0.1:{free_port()}"}}}))
    machine.service("start")
    report = Report(installed)
    assert report.json["status"] == "pass", report.output
    for check, words in [("configuration", r"C:\ProgramData\etwmeter\etwmeter.yaml: 1 pack"),
                         ("service", "and answers"), ("folders", "only administrators"),
                         ("sessions", "the agent runs"), ("port", "the running agent")]:
        assert words in report.details(check, "pass")[0]

    cut_self_test_short(host)
    needs_restart = {"sessions": {"etwmeter": {"flush": "5s"}}}
    machine.config.write_text(json.dumps(json.loads(machine.config.read_text()) | needs_restart))
    machine.service("reload", expect=2)
    assert "flush" in Report(installed, expect=1).only("warn", "reload_refused")

    host.fail("StartTraceW", 1450, times=None, name="etwmeter")
    host.stop_session()
    wait_until(lambda: "is down" in machine.log, "the agent to notice")
    assert set(other_failures(Report(installed, expect=1))) == {"session_down"}

    machine.service("stop")
    (machine.home / "logs").chmod(0o777)
    failures = other_failures(Report(installed, expect=1))
    assert set(failures) == {"service_stopped", "folder_untrusted"}
    assert "logs: Everyone can change it" in failures["folder_untrusted"]
    pack.chmod(0o666)
    assert "Everyone can change it" in other_failures(Report(installed, expect=2))["config_wrong"]
