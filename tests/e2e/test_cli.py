"""Flags, configuration files and output, as a user meets them."""

import json
import os
import pty
import re
import shutil
import subprocess

import pytest

from exposition import Page, replay
from processes import ROOT, environment

PACK = """pack: own
params: {status: 200, tag: plain}
providers: {h: Microsoft-Windows-HttpService}
metrics:
- {counter: own, from: h/12, if: HttpStatus == param.status, labels: {tag: param.tag}}
"""


def one_line(done):
    """The one error, without the line that it quotes and the count that check adds."""
    assert done.stdout == ""
    [line] = [line for line in done.stderr.splitlines()
              if not re.match(r" *\d* \||etwmeter: error: found 1 mistake$", line)]
    return line


@pytest.mark.parametrize(
    "args, message",
    [
        ("repaly x", "unknown command 'repaly'; did you mean 'replay'?"),
        ("replay", "replay needs a trace file"),
        ("replay x --pakc disk", "unknown flag '--pakc'; did you mean '--pack'?"),
        ("replay x --pack", "--pack needs a value"),
        ("replay x --pack htpsys", "--pack: unknown pack 'htpsys'; did you mean 'httpsys'?"),
        ("replay x --pack no.yaml", "no.yaml: no such file"),
        ("replay x --manifest no.man", "no.man"),
        ("replay x --format xml", "choose from table, prometheus"),
        ("replay x --format table --format=table", "--format is given twice"),
        ("replay x --speed 0", "--speed: expected a number"),
        ("replay x --set slow=1s", "expected PACK.PARAM=VALUE"),
        ("replay x --set htpsys.slow=1s", "did you mean 'httpsys'?"),
        ("replay x --set httpsys.slwo=1s", "did you mean 'slow'?"),
        ("replay x --set httpsys.slow=5", "httpsys.slow takes a duration"),
        ("replay x --set httpsys.trace_rate=-1", "--set: expected a number per second"),
        ("replay x --pack disk --set net.bytes=true", "no pack 'net' is in use"),
        ("replay b.etl -o a.etl", "would be overwritten"),
        ("summary x --pack disk", "summary does not take --pack"),
        ("check x.yaml", "give 'x.yaml' with --config or --pack"),
        ("check --listen 9464", "--listen: "),
        ("check --otlp localhost:4318", "--otlp: "),
    ],
)
def test_wrong_usage(etwmeter, args, message, tmp_path):
    assert message in one_line(etwmeter(*args.split(), expect=2, cwd=tmp_path))


def check_files_of_a_user(program, demo_trace, tmp_path, encoding):
    folder = tmp_path / "Küche 設定"
    (folder / "packs").mkdir(parents=True)
    shutil.copy(demo_trace, folder / "Spür 1.etl")
    for name, text in {
        "packs/own.yaml": PACK,
        "tag.txt": "geheim\n",
        "c.yaml": "Packs:\n- file: packs\\own.yaml\n  params:\n    status: ${STATUS}\n"
        "    tag: ${file:tag.txt}/${UNSET:-x}/$${A}\n- DISK\n",
    }.items():
        (folder / name).write_text(text, encoding=encoding, newline="\r\n")
    args = f"{folder.name}/Spür 1.etl", "--config", f"{folder.name}/c.yaml"
    options = {"cwd": tmp_path, "env": {"STATUS": "404"}}

    page = replay(program, *args, "--pack", "httpsys", **options)
    statuses = page.by("http_response_status_code", "http_server_request_duration_seconds_count")
    assert page.rows("own_total") == [({"tag": "geheim/x/${A}"}, statuses["404"])]
    assert set(page.by("pack", "etwmeter_pack_up")) == {"own", "disk", "httpsys"}
    assert page.sum("etwmeter_session_up", session="Spür 1.etl") == 1

    program("replay", "--set=own.status=503", "-o", "ö.prom", *args, **options)
    assert Page((tmp_path / "ö.prom").read_bytes().decode()).sum("own_total") == statuses["503"]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_files_of_a_user(etwmeter, demo_trace, tmp_path, encoding):
    check_files_of_a_user(etwmeter, demo_trace, tmp_path, encoding)


def test_files_of_a_user_under_wine(etwmeter_exe, demo_trace, tmp_path):
    check_files_of_a_user(etwmeter_exe, demo_trace, tmp_path, "utf-16")


def check_wildcards(program, demo_trace, tmp_path, separator):
    folder = tmp_path / "Spür 設定"
    (folder / "c.etl").mkdir(parents=True)
    (folder / "a.etl.txt").write_text("no trace")
    for name in "a.etl", "B.ETL":
        shutil.copy(demo_trace, folder / name)
    for pattern, cwd in ("?.etl", folder), (f"{folder.name}{separator}*.etl", tmp_path):
        page = replay(program, pattern, "--pack", "disk", cwd=cwd)
        assert set(page.by("session", "etwmeter_session_up")) == {"a.etl", "B.ETL"}
    assert (program("providers", "--trace", "?.etl", cwd=folder).stdout ==
            program("providers", "--trace", "a.etl", "--trace", "B.ETL", cwd=folder).stdout)
    assert "*.zip: no file matches" in program("dump", "*.zip", expect=1, cwd=folder).stderr
    refusal = program("summary", "*.txt", "-o", "a.etl.txt", expect=2, cwd=folder).stderr
    assert "is an input" in refusal


def test_wildcards_need_no_shell(etwmeter, demo_trace, tmp_path):
    check_wildcards(etwmeter, demo_trace, tmp_path, "/")
    shutil.copy(demo_trace, tmp_path / "unpacked\\web.etl")
    assert etwmeter("summary", "*.etl", cwd=tmp_path).stdout
    assert etwmeter("test", "d??k.yaml", cwd=ROOT / "config/packs").stdout.startswith("ok    disk")


def test_wildcards_need_no_shell_under_wine(etwmeter_exe, demo_trace, tmp_path):
    check_wildcards(etwmeter_exe, demo_trace, tmp_path, "\\")


def test_a_file_replaces_the_built_in_pack_of_its_name(etwmeter, demo_trace, tmp_path):
    (tmp_path / "p.yaml").write_text(PACK.replace("pack: own", "pack: httpsys"))
    page = replay(etwmeter, demo_trace, "--pack", "all", "--pack", tmp_path / "p.yaml")
    assert page.sum("own_total") > 0 and page.sum("process_disk_io_bytes_total") > 0
    assert page.rows("http_server_request_duration_seconds_count") == []


def test_output_never_replaces_an_input(etwmeter, demo_trace, tmp_path):
    shutil.copy(demo_trace, tmp_path / "trace")
    (tmp_path / "link").symlink_to("trace")
    assert "is an input" in one_line(
        etwmeter("replay", "trace", "-o", "link", expect=2, cwd=tmp_path)
    )
    assert (tmp_path / "trace").read_bytes() == demo_trace.read_bytes()
    assert "write no/out" in one_line(
        etwmeter("replay", "trace", "-o", "no/out", expect=1, cwd=tmp_path)
    )


def test_text_stays_text(etwmeter, demo_trace, tmp_path):
    (tmp_path / "p.yaml").write_text(PACK)
    args = demo_trace, "--pack", tmp_path / "p.yaml", "--set", 'own.tag=a"} 1\nb\\\x1b[2J'
    assert list(replay(etwmeter, *args).by("tag", "own_total")) == ['a\\"} 1\\nb\\\\\x1b[2J']
    assert 'a"} 1?b\\?[2J ' in etwmeter("replay", "--format", "table", *args).stdout


def on_terminal(*command):
    ours, theirs = pty.openpty()
    with subprocess.Popen(list(map(str, command)), stdout=theirs, stderr=theirs, env=environment()):
        os.close(theirs)
        text = b""
        with open(ours, "rb", buffering=0) as screen, pytest.raises(OSError):
            while True:
                text += screen.read(4096)
    return text.decode()


def test_a_terminal_gets_progress_and_a_table(etwmeter, demo_trace):
    """At this speed the minute of the trace cannot be over before the bar is due."""
    bar, table = on_terminal(etwmeter.path, "replay", demo_trace, "--speed", "40").split(
        "windows.", 1
    )
    assert re.search(r"\r\[#*\.*\] +\d+%.*\r +\r$", bar)
    assert re.search(r"executable.name +generation +total\s+w3wp.exe +gen0 +36\r\n", table)
    assert etwmeter("replay", demo_trace, "--speed", "100").stderr == ""


def test_an_interrupted_replay_says_so(etwmeter, demo_trace, tmp_path):
    agent = etwmeter.start("replay", demo_trace, "--speed", "0.001")
    tasks = f"/proc/{agent.process.pid}/task"
    agent.wait_until(lambda: len(os.listdir(tasks)) > 1, "the thread that takes signals")
    agent.stop(expect=3)
    assert "interrupted before the end" in agent.stderr
    assert Page(agent.stdout).sum("etwmeter_events_total") < 1000


def test_help_has_an_example_for_each_command(etwmeter):
    commands = re.findall(r"^  (\w+) ", etwmeter("--help").stdout, re.M)
    assert {"replay", "summary", "check"} <= set(commands)
    for command in commands:
        assert f"Example: etwmeter {command} " in etwmeter(command, "--help").stdout
    assert re.fullmatch(r"etwmeter \d+\.\d+\.\d+\n", etwmeter("--version").stdout)


def test_shipped_files_pass_check(etwmeter):
    for args in [
        [],
        ["--config", ROOT / "config/etwmeter.yaml"],
        *(["--pack", path] for path in (ROOT / "config/packs").iterdir()),
    ]:
        done = etwmeter("check", *args)
        assert done.stdout.startswith("OK: ") and done.stderr == ""


def test_examples_in_the_manual_pass_check(etwmeter, tmp_path):
    pages = [ROOT / "README.md", *ROOT.glob("docs/*.md")]
    packs = [
        text
        for page in pages
        for text in re.findall(r"```yaml\n(pack: .*?)```", page.read_text(encoding="utf-8"), re.S)
    ]
    assert packs
    for text in packs:
        (tmp_path / "p.yaml").write_text(text)
        recorder = ", recorder: {folder: captures}" if "capture:" in text else ""
        (tmp_path / "c.yaml").write_text(f"{{packs: [p.yaml]{recorder}}}")
        assert etwmeter("check", "--config", tmp_path / "c.yaml").stderr == ""


def test_the_manual_lists_every_metric(etwmeter, demo_trace):
    manual = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")
    packs = "".join(path.read_text() for path in (ROOT / "config/packs").iterdir())
    names = re.findall(r"(?:counter|updown|gauge|histogram): ([\w.]+)", packs)
    names += re.findall(r"^# TYPE (etwmeter_\w+)", etwmeter("replay", demo_trace).stdout, re.M)
    assert len(names) > 40
    assert [name for name in names if f"`{name}`" not in manual] == []


def test_whatever_is_kept_can_be_exported(etwmeter, demo_trace, tmp_path):
    """Each series is small, but its page repeats long labels on 24 lines."""
    labels = {name: f"str(RequestId) + '{name * 240}'" for name in "abc"}
    metric = {"histogram": "h", "from": "h/12", "value": 1, "max": 100000, "labels": labels}
    pack = {"pack": "p", "providers": {"h": "Microsoft-Windows-HttpService"}, "metrics": [metric]}
    (tmp_path / "p.yaml").write_text(json.dumps(pack))
    (tmp_path / "c.yaml").write_text("packs: [p.yaml]\nlimits: {memory: 16MiB, series: 1000000}")
    page = replay(etwmeter, demo_trace, "--config", tmp_path / "c.yaml")
    assert page.sum("h_count") == 3000
    assert 0 < page.sum("h_count", otel_metric_overflow="true") < 3000


def test_partial_totals_are_not_written_as_a_success(etwmeter, demo_trace, tmp_path):
    args = "--speed", "0.001", "--listen", "127.0.0.1:0"
    for output, code in ([], 0), (["-o", tmp_path / "out"], 3):
        agent = etwmeter.start("replay", demo_trace, *args, *output)
        agent.wait_for_stderr("serving")
        agent.stop(expect=code)


def test_a_top_that_hides_most_earns_a_warning(etwmeter, demo_trace, tmp_path):
    pack = PACK.replace("param.tag}", "RequestId}, top: {tag: 2}")
    (tmp_path / "p.yaml").write_text(pack)
    done = etwmeter("replay", demo_trace, "--pack", tmp_path / "p.yaml")
    assert "own counted 100% as 'other'" in done.stderr


def test_output_spares_archives_and_the_schemas_in_a_folder(etwmeter, demo_trace, tmp_path):
    (tmp_path / "in/deep").mkdir(parents=True)
    shutil.copy(ROOT / "tests/e2e/exports/format-1.man", tmp_path / "in/deep/x.man")
    shutil.make_archive(tmp_path / "a", "zip", demo_trace.parent)
    (tmp_path / "old.txt").write_text("an earlier result\n" * 9)
    args = "summary", demo_trace, "--manifest", "in", "-o"
    for name in "a.zip", "in/deep/x.man":
        before = (tmp_path / name).read_bytes()
        assert "would be overwritten" in one_line(etwmeter(*args, name, expect=2, cwd=tmp_path))
        assert (tmp_path / name).read_bytes() == before
    etwmeter(*args, "old.txt", cwd=tmp_path)
    assert "Records" in (tmp_path / "old.txt").read_text()
