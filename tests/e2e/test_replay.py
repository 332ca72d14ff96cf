"""`replay` of real traces against the figures recorded beside them, and of the demo trace."""

import pytest

from backends import promtool_check_metrics
from exposition import Page, replay
from processes import run

EXE = "process_executable_name"
HTTP = "http_server_request_duration_seconds"


def exactly(seconds):
    return pytest.approx(seconds, rel=0, abs=1e-9)


def test_every_record_of_a_real_trace_is_read(etwmeter, trace, expected, trace_name):
    facts = expected(trace_name)
    page = replay(etwmeter, trace(trace_name))
    session = {"session": f"{trace_name}.etl"}
    assert page.rows("etwmeter_events_total") == [(session, facts["records"]["total"])]
    assert page.rows("etwmeter_session_events_lost_total") == [
        (session, facts["header"]["events_lost"])
    ]


def test_recorded_loss_is_a_metric_and_a_warning(etwmeter, trace):
    done = etwmeter("replay", trace("windows-update-lost-events"))
    assert Page(done.stdout).sum("etwmeter_session_events_lost_total") == 41
    assert "Windows lost 41 events" in done.stderr


def test_a_pack_alone_gives_what_it_gives_among_the_others(etwmeter, trace):
    path = trace("kernel-clr-compressed-win8")
    alone = {}
    together = replay(etwmeter, "--pack", "all", path)
    for pack in together.by("pack", "etwmeter_pack_up"):
        alone |= replay(etwmeter, path, "--pack", pack).of_packs()
    assert len(alone) > 100 and alone == together.of_packs()


def test_one_files_processes_name_another_files_events(etwmeter, trace, tmp_path):
    (tmp_path / "jit.yaml").write_text(
        """
pack: jit
providers: {clr: Microsoft-Windows-DotNETRuntime}
metrics: [{counter: jit, from: clr/145, labels: {exe: "proc[$pid].name ?? 'unknown'"}}]
"""
    )
    pack = ["--pack", tmp_path / "jit.yaml"]
    alone = replay(etwmeter, *pack, trace("multi-user")).by("exe", "jit_total")
    merged = replay(etwmeter, *pack, trace("multi-user"), trace("multi-kernel")).by(
        "exe", "jit_total"
    )
    assert list(alone) == ["unknown"]
    assert merged == {"locproject.exe": alone["unknown"]}


def test_rules_read_tracelogging_embedded_and_manifest_schemas(etwmeter, trace, shared, tmp_path):
    (tmp_path / "own.yaml").write_text(
        """
pack: own
providers: {tl: solar_system, clr: Microsoft-Windows-DotNETRuntime}
metrics:
- {counter: planet, from: tl/PrimitiveTypesTest, value: uint32_type, labels: {name: string_type}}
- {counter: allocated, from: clr/10, value: AllocationAmount}
"""
    )
    pack = ["--pack", tmp_path / "own.yaml"]
    manifest = ["--manifest", shared / "manifests/microsoft/coreclr/ClrEtwAll.man"]
    page = replay(etwmeter, *pack, trace("tracelogging-primitive-types"))
    assert page.sum("planet_total", name="Mercury") == 102
    page = replay(etwmeter, *pack, trace("kernel-clr-compressed-win8"))
    assert page.sum("allocated_total") == 1_108_915_440
    assert (
        replay(etwmeter, *pack, *manifest, trace("kernel-clr-win7")).sum("allocated_total")
        == 5_515_904_348
    )

    done = etwmeter("replay", *pack, trace("kernel-clr-win7"))
    assert "allocated skipped 52698 events with no known schema" in done.stderr


def test_tracelogging_events_are_selected_by_the_names_that_they_carry(
    etwmeter, trace, expected, tmp_path
):
    """Of these providers, only the last has a GUID that is the hash of its name."""
    for name in (
        "tracelogging-sih",
        "tracelogging-wsl-driver",
        "windows-update-lost-events",
        "multi-user",
    ):
        [counts] = [
            row["value"]
            for row in expected(name)["aggregates"]
            if row["name"] == "tracelogging_events_by_name"
        ]
        provider, event = next(iter(counts)).split("/")
        (tmp_path / "p.yaml").write_text(
            f"pack: p\nproviders: {{t: {provider.upper()}}}\n"
            f"metrics: [{{counter: n, from: t/{event}}}]"
        )
        page = replay(etwmeter, "--pack", tmp_path / "p.yaml", trace(name))
        assert page.sum("n_total") == counts[f"{provider}/{event}"]


def test_page_of_a_real_trace_is_clean(etwmeter, trace):
    names = "kernel-clr-compressed-win8", "clr-gc-desktop-win11", "httpsys-server-win7"
    flags = "--pack", "all", "--set", "net.bytes=true", "--set", "disk.totals=true"
    promtool_check_metrics(etwmeter("replay", *flags, *map(trace, names)).stdout)


def test_windows_build_gives_the_same_metrics(etwmeter, etwmeter_exe, trace, trace_name):
    args = trace(trace_name), "--pack", "all", "--set", "net.bytes=true"
    linux, windows = replay(etwmeter, *args), replay(etwmeter_exe, *args)
    for page in linux, windows:
        for key in [
            key for key in page.samples
            if key[0].startswith(("etwmeter_cpu", "etwmeter_pack_cpu", "etwmeter_mem"))
        ]:
            del page.samples[key]
    assert windows.sum("etwmeter_events_total") > 0
    assert windows.samples == linux.samples


def test_demo_trace_gives_what_its_writer_put_in(etwmeter, tmp_path):
    path = tmp_path / "demo.etl"
    lines = run(etwmeter.path.with_name("demo_trace"), path).stdout.splitlines()
    written = {name: int(value) for name, value in map(str.split, lines)}
    done = etwmeter("replay", path)
    page = Page(done.stdout)

    assert done.stderr == ""
    promtool_check_metrics(done.stdout)
    assert page.by("http_response_status_code", f"{HTTP}_count") == {
        str(status): written[f"requests_{status}"] for status in (200, 304, 404, 500, 503)
    }
    assert page.sum(f"{HTTP}_sum") == exactly(written["request_duration_ns"] / 1e9)
    assert page.sum(f"{HTTP}_bucket", le=1) == written["requests"] - written["requests_over_1s"]
    assert page.sum("dotnet_gc_pause_time_seconds_total") == exactly(written["gc_pause_ns"] / 1e9)
    for metric, name in [
        ("process_disk_io_bytes_total", "disk_bytes_read disk_bytes_written"),
        ("process_paging_faults_total", "hard_faults"),
        ("windows_tcp_connections_total", "tcp_accepts"),
        ("windows_process_starts_total", "process_starts"),
        ("dotnet_gc_collections_total", "collections"),
        ("dotnet_exceptions_total", "exceptions"),
    ]:
        assert page.sum(metric) == sum(written[part] for part in name.split())
        assert "unknown" not in page.by(EXE, metric)


def test_a_tracelogging_name_that_never_came_earns_a_warning(etwmeter, trace, tmp_path):
    (tmp_path / "p.yaml").write_text(
        "pack: p\nproviders: {t: SIHTraceLogging}\nmetrics: [{counter: n, from: t/sih|SHI}]"
    )
    done = etwmeter("replay", "--pack", "p.yaml", trace("tracelogging-sih"), cwd=tmp_path)
    assert Page(done.stdout).sum("n_total") == 10
    [line] = done.stderr.splitlines()
    assert line.endswith("p.yaml:3:30: SIHTraceLogging logged no event 'SHI'; did you mean 'SIH'?")
