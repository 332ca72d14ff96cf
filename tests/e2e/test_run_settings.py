"""Exactly what reaches ETW for each setting. The numbers are those of Microsoft's headers."""

import pytest

from etwsim import kernel_event
from live_agent import DNS, SCHANNEL, SERVICES, SMB
from live_agent import APP, HTTP, PROCESS, Agent, counting, counting_app, write_config

NO_SYSCONFIG = 0x10000000
EVERYTHING = 2**64 - 1


def allow(*ids):
    return {"allow": True, "ids": list(ids)}


def enabled(host, session="etwmeter"):
    keys = "level", "any", "all", "properties", "filters"
    return {
        guid: {key: enable[key] for key in keys}
        for guid, enable in host.sessions()[session]["providers"].items()
    }


def settings(level=4, any=0x2, all=0, properties=0, **filters):
    return {
        "level": level,
        "any": any,
        "all": all,
        "properties": properties,
        "filters": {
            key: value
            for key, value in {"event_ids": allow(2, 12), **filters}.items()
            if value is not None
        },
    }


@pytest.mark.parametrize(
    "given, sent",
    [
        ({}, settings()),
        ({"level": 5}, settings(level=5)),
        ({"level": 0}, settings(level=255)),
        ({"any": "0x8000000000000104"}, settings(any=0x8000000000000104)),
        ({"any": 0}, settings(any=EVERYTHING)),
        ({"all": 6}, settings(all=6)),
        ({"ids": [12, 13]}, settings(event_ids=allow(12))),
        ({"not_ids": 12}, settings(event_ids=allow(2))),
        ({"ids": [2, 12], "not_ids": [2]}, settings(event_ids=allow(12))),
        ({"stacks": True}, settings(properties=0x4)),
        ({"stacks": [12]}, settings(properties=0x4, stack_ids=allow(12))),
        ({"extended": "sid"}, settings(properties=0x1)),
        ({"extended": "session"}, settings(properties=0x2)),
        ({"extended": "process_key"}, settings(properties=0x80)),
        ({"extended": "container"}, settings(properties=0x800)),
        ({"labels": {"user": "$sid", "key": "$process_key"}}, settings(properties=0x81)),
    ],
    ids=str,
)
def test_provider_setting(host, given, sent):
    host.register(HTTP)
    Agent(host, counting("Microsoft-Windows-HttpService", "2|12", **given))
    assert enabled(host) == {HTTP: sent}
    assert [call["control"] for call in host.calls("EnableTraceEx2")] == ["enable"]


@pytest.mark.parametrize("count, is_sent", [(8, True), (9, False)])
def test_process_ids_go_to_etw_within_its_limit(host, count, is_sent):
    pids = list(range(1000, 1000 + count))
    for pid in 1000, 2000:
        host.register(APP, pid=pid)
    agent = Agent(host, counting_app(pids=pids))
    assert enabled(host)[APP]["filters"].get("pids") == (pids if is_sent else None)
    for pid in 2000, 1000:
        host.emit(APP, 1, keywords=1, pid=pid)
    assert agent.wait_for("n_total", 1).sum("etwmeter_events_total") == 1


def test_a_driver_gets_no_process_filter(host):
    host.register(HTTP, pid=4, kernel=True)
    agent = Agent(host, counting(HTTP, "2|12", pids=[8]))
    assert enabled(host) == {HTTP: settings()}
    for pid in 4, 8:
        host.emit(HTTP, 12, keywords=2, pid=pid)
    assert agent.wait_for("n_total", 1).sum("etwmeter_events_total") == 1


def test_too_many_ids_are_filtered_in_the_agent(host):
    host.register(APP)
    agent = Agent(host, counting_app("1-65"))
    assert enabled(host)[APP]["filters"] == {}
    for id in 66, 65:
        host.emit(APP, id, keywords=1)
    assert agent.wait_for("n_total", 1).sum("etwmeter_events_total") == 1


def test_packs_get_the_union_of_their_settings(host):
    host.register(APP)
    first = counting_app("2", level=2, any=0x10, all=0x3, pids=[8, 1000], extended="sid")
    Agent(host, first, counting_app("12", name="b", any=0x2, all=0x6, pids=[1000, 12], stacks=12))
    # With no schema for the provider, event 65534 may bring its manifest.
    assert enabled(host) == {
        APP: settings(
            any=0x12,
            all=0x2,
            properties=0x5,
            pids=[8, 1000, 12],
            stack_ids=allow(12),
            event_ids=allow(2, 12, 65534),
        )
    }


def test_rundown_asks_for_state_once_the_consumer_is_there(host):
    host.register(HTTP)
    Agent(host, counting(HTTP, "2|12", rundown=True))
    order = [
        call.get("control", call["function"])
        for call in host.calls()
        if call["function"] in ("OpenTraceW", "EnableTraceEx2")
    ]
    assert order.count("capture_state") == 1
    assert order[-1] == "capture_state" and {"OpenTraceW", "enable"} <= set(order)


def test_a_provider_that_is_not_to_be_enabled_is_only_read(host):
    host.register(APP)
    agent = Agent(
        host,
        counting_app(),
        counting(HTTP, "12", name="b", enable=False),
        counting("kernel/Process", name="c", enable=False),
    )
    assert list(host.sessions()) == ["etwmeter"] and list(enabled(host)) == [APP]
    agent.wait_for("etwmeter_pack_up", 3)


def test_a_name_without_a_schema_is_hashed_and_asks_for_everything(host):
    agent = Agent(host, counting("MyProvider", "Started"))
    assert enabled(host) == {
        "b3864c38-4273-58c5-545b-8b3608343471": settings(level=5, any=EVERYTHING, event_ids=None)
    }
    log = agent.stop()
    assert "asks MyProvider for level 5 and all keywords" in log
    assert "MyProvider" in next(line for line in log.splitlines() if "registered" in line)


def test_a_provider_that_this_host_lacks_does_not_stop_the_agent(host):
    host.register(APP)
    agent = Agent(host, counting_app(), counting("Microsoft-Windows-DNSServer", name="b"))
    host.emit(APP, 1, keywords=1)
    agent.wait_for("n_total", 1)
    assert any("DNSServer" in line and "registered" in line for line in agent.stop().splitlines())


def test_built_in_packs(host):
    Agent(host, "all", consumers=2)
    assert {
        guid: (each["level"], each["any"], each["filters"]["event_ids"]["ids"])
        for guid, each in enabled(host).items()
    } == {
        PROCESS: (4, 0x50, [1, 2, 5, 15]),
        DNS: (4, 2**64 - 1, [1015, 3006, 3008, 3010, 3011]),
        SERVICES: (4, 0x10000, [105]),
        SMB: (3, 0x40, [30803, 30804, 30805, 30807, 30809]),
        SCHANNEL: (4, 2**64 - 1, [36880, 36887, 36888]),
        "43d1a55c-76d6-4f7e-995c-64c711e5cafe": (4, 0x3, [104, 105, 108, 200, 202, 203]),
        "50b3e73c-9370-461d-bb9f-26f32d68887d": (4, 0x1, [17, 133]),
        "edd08927-9cc4-4e65-b970-c2560fb5c289": (4, 0x3D0, [10, 11, 12, 15, 16, 24]),
        "70eb4f03-c1de-4f73-a051-33d13d5413bd": (4, 0x5300, [1, 3, 5, 6]),
        HTTP: (4, 0x6, [1, 2, 3, 4, 8, 10, 11, 12, 13, 14, 15, 16, 17, 64, 65]),
        "e13c0d23-ccbc-4e12-931b-d9cc2eee27e4": (4, 0x1C001, [1, 3, 4, 9, 55, 80, 81]),
        "7dd42a49-5329-4832-8dfd-43d979153a88": (4, 0x30, [12, 14, 15, 28, 30, 31]),
        "2f07e2ee-15db-40f1-90ef-9d7ba282188a": (4, 0x400000000, [1002, 1033, 1034]),
    }
    assert host.sessions()["etwmeter-kernel"]["flags"] == NO_SYSCONFIG | 0x1002977


def test_an_event_without_keywords_carries_its_channels(host, shared):
    """The DNS client's events have the top bit set in real traces."""
    dns = "1c95126e-7eea-49a9-a3fe-a378b03ddb4d"
    manifest = shared / "manifests/win11-26100/Microsoft-Windows-DNS-Client.xml"
    agent = Agent(host, counting(dns, "3006"), args=["--manifest", manifest])
    assert enabled(host)[dns]["any"] == 0xFFFF << 48
    for keywords in 0, 1 << 63:
        host.emit(dns, 3006, keywords=keywords)
    agent.wait_for("n_total", 2)


def test_a_mof_provider_is_not_taken_before_it_registers(host):
    host.install("Old", APP, mof=True)
    host.foreign_session("Stranger", providers=[APP])
    agent = Agent(host, counting_app())
    assert enabled(host) == {}
    host.stop_session("Stranger")
    agent.wait_for("etwmeter_pack_up", 1)
    assert enabled(host)[APP]["filters"] == {}


def test_session_sizes(host):
    sizes = {"buffer_size": "256KiB", "min_buffers": 16, "max_buffers": 128, "flush": "3s"}
    Agent(host, {"pack": "httpsys", "session": "web"}, sessions={"web": {"name": "Wéb", **sizes}})
    [(name, session)] = host.sessions().items()
    assert [
        name,
        *(session[key] for key in ("buffer_kb", "min_buffers", "max_buffers", "flush_timer")),
    ] == ["Wéb", 256, 16, 128, 3]
    assert (session["mode"], session["clock"]) == (0x8000100, 1)


# A group, its flags, one of its events, and the flags and events that its stacks add.
GROUPS = [
    ("process", 0x1, "Process/1", 0, "Process", [1, 11]),
    ("thread", 0x2, "Thread/1", 0, "Thread", [1]),
    ("image", 0x4, "Image/10", 0, "Process", [10]),
    ("process_counters", 0x8, "Process/32", 0, None, []),
    ("cswitch", 0x10, "Thread/36", 0, "Thread", [36]),
    ("dpc", 0x20, "PerfInfo/68", 0, None, []),
    ("interrupt", 0x40, "PerfInfo/67", 0, None, []),
    ("syscall", 0x80, "PerfInfo/51", 0, "PerfInfo", [51, 52]),
    ("disk_io", 0x100, "DiskIo/10", 0x400, "DiskIo", [12, 13, 15]),
    ("disk_file_io", 0x300, "FileIo/0", 0, None, []),
    ("disk_io_init", 0x400, "DiskIo/12", 0, "DiskIo", [12, 13, 15]),
    ("dispatcher", 0x800, "Thread/50", 0, "Thread", [50]),
    ("page_faults", 0x1000, "PageFault/11", 0, "PageFault", range(10, 16)),
    ("hard_faults", 0x2000, "PageFault/32", 0, "PageFault", [32]),
    ("virtual_alloc", 0x4000, "PageFault/98", 0, "PageFault", [98]),
    ("vamap", 0x8000, "FileIo/37", 0, "FileIo", [37]),
    ("network", 0x10000, "UdpIp/10", 0, None, []),
    ("registry", 0x20000, "Registry/14", 0, "Registry", [*range(10, 24), 26]),
    ("dbgprint", 0x40000, "DbgPrint/32", 0, None, []),
    ("job", 0x80000, None, 0, None, []),
    ("alpc", 0x100000, "ALPC/33", 0, "ALPC", range(33, 38)),
    ("split_io", 0x200000, "SplitIo/32", 0, None, []),
    ("driver", 0x800000, "DiskIo/34", 0, None, []),
    ("profile", 0x1000000, "PerfInfo/46", 0, "PerfInfo", [46]),
    ("file_io", 0x2000000, "FileIo/76", 0x4000000, "FileIo", [*range(64, 76), 77]),
    ("file_io_init", 0x4000000, "FileIo/67", 0, "FileIo", [*range(64, 76), 77]),
]


@pytest.mark.parametrize(
    "group, flags, event, stack_flags, stack_class, opcodes", GROUPS, ids=[row[0] for row in GROUPS]
)
def test_kernel_group(host, group, flags, event, stack_flags, stack_class, opcodes):
    def started(pack):
        agent = Agent(host, pack, limits={"reorder": "0s"})
        [session] = host.sessions().values()
        assert session["system"] and session["providers"] == {}
        return agent, (session["flags"], session["stacks"])

    plain = NO_SYSCONFIG | flags, []
    stacked = NO_SYSCONFIG | flags | stack_flags, [(stack_class, opcode) for opcode in opcodes]
    agent, sent = started(
        counting("kernel/EventTrace", "8", groups=group, stacks=[group] * bool(opcodes))
    )
    assert sent == (stacked if opcodes else plain)
    agent.stop()

    if event:
        name, opcode = event.split("/")
        agent, sent = started(counting(f"kernel/{name}", opcode))
        assert sent == plain
        host.emit(kernel_event(name, int(opcode), bytes(80)))
        host.flush()
        agent.wait_for("n_total", 1)


def test_stacks_of_every_group_in_use(host):
    Agent(
        host,
        counting("kernel/Thread", "36|50", stacks=True),
        counting("kernel/DiskIo", "10", name="b"),
    )
    session = host.sessions()["etwmeter-kernel"]
    assert (session["flags"], session["stacks"]) == (
        NO_SYSCONFIG | 0x910,
        [("Thread", 36), ("Thread", 50)],
    )


def test_hardware_configuration_comes_from_a_brief_second_logger(host):
    host.on("stop", kernel_event("SystemConfig", 10, (3000).to_bytes(4, "little") + bytes(804)))
    agent = Agent(host, counting("kernel/SystemConfig", "10", labels={"mhz": "MHz"}))
    agent.wait_for("n_total", 1, mhz=3000)
    agent.process.wait_until(lambda: list(host.sessions()) == ["etwmeter-kernel"], "one session")
    assert host.sessions()["etwmeter-kernel"]["flags"] == NO_SYSCONFIG


def test_the_legacy_kernel_logger_on_request(host):
    agent = Agent(
        host, "memory", sessions={"etwmeter-kernel": {"name": "NT Kernel Logger"}}, consumers=2
    )
    session = host.sessions()["NT Kernel Logger"]
    assert session["guid"] == "9e814aad-3204-11d2-9a82-006008a86939"
    assert session["flags"] == NO_SYSCONFIG | 0x2003
    agent.stop()
    assert host.sessions() == {}


@pytest.mark.parametrize(
    "pack, config, message",
    [
        (counting("Microsoft-Windows-DotNETRuntime", "145"), {}, "give the provider 'any'"),
        (counting("kernel/Process", "99"), {}, "give the provider 'groups'"),
        (counting("kernel/Process", groups="proces"), {}, "did you mean 'process'?"),
        (counting("kernel/PerfInfo", "68", stacks="dpc"), {}, "the stacks of dpc events"),
        (counting("kernel/Process", level=4), {}, "a kernel class has no 'level'"),
        (counting(HTTP, groups="process"), {}, "only a kernel class has 'groups'"),
        (counting(HTTP, extended="user"), {}, "choose from sid, session"),
        (counting(HTTP, ids=[70000]), {}, "outside the range of 0 to 65535"),
        ({"pack": "disk", "session": "wbe"}, {"sessions": {"web": {}}}, "did you mean 'web'?"),
        ({"pack": "disk", "session": "etwmeter-kernel"}, {}, "by themselves"),
        ("disk", {"sessions": {"a": {"attach": "X", "flush": "1s"}}}, "takes no other key"),
        ("disk", {"sessions": {"a": {"attach": "ETWMETER"}}}, "are both"),
        ("disk", {"sessions": {"NT Kernel Logger": {}}}, "only the session etwmeter-kernel"),
        ("disk", {"sessions": {"a": {"min_buffers": 9, "max_buffers": 8}}}, "range of 9 to"),
        ("disk", {"sessions": {"a": {"buffer_size": 64}}}, "range of 4KiB to 16MiB"),
        ("disk", {"sessions": {f"s{i}": {} for i in range(15)}}, "more than 16 sessions"),
        ("disk", {"limits": {"reorder": "2h"}}, "above the maximum"),
    ],
)
def test_check_refuses_on_any_system(etwmeter, tmp_path, pack, config, message):
    done = etwmeter("check", *write_config(tmp_path, pack, **config), expect=2)
    errors = [line for line in done.stderr.splitlines() if ".yaml:1:" in line and "error:" in line]
    assert any(message in line for line in errors), done.stderr
