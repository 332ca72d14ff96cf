"""What can be checked of the Windows workflow without Windows."""

import os
import re

import pytest

from fleet_rig import SECONDS, write_host_traces
from processes import ROOT, run

SCRIPT = ROOT / "tests/windows/smoke.ps1"
NO_WAY_TO_FETCH = 3

# Prints each mistake, and each operator that Windows PowerShell 5.1 lacks.
PARSE = """
$tokens = $mistakes = $null
$tree = [Management.Automation.Language.Parser]::ParseFile($env:SCRIPT, [ref] $tokens,
                                                           [ref] $mistakes)
$newer = 'AndAnd', 'OrOr', 'QuestionMark', 'QuestionQuestion', 'QuestionQuestionEquals',
    'QuestionDot', 'QuestionLBracket', 'Clean'
@($mistakes) + @($tokens | Where-Object Kind -In $newer) |
    ForEach-Object { "line $($_.Extent.StartLineNumber): $_" }
"""
DEFINE_FUNCTIONS = """
$tree.EndBlock.Statements |
    Where-Object { $_ -is [Management.Automation.Language.FunctionDefinitionAst] } |
    ForEach-Object { . ([scriptblock]::Create($_.Extent.Text)) }
"""


def find_tool(name):
    done = run(ROOT / "scripts/backends.sh", name, expect=(0, NO_WAY_TO_FETCH), timeout=1800)
    if done.returncode == NO_WAY_TO_FETCH:
        if os.environ.get("ETWMETER_REQUIRE_SHARED") == "1":
            pytest.fail(done.stderr, pytrace=False)
        pytest.skip(done.stderr.strip())
    return done.stdout.strip()


def pwsh(command, script):
    return run(find_tool("pwsh"), "-NoProfile", "-NonInteractive", "-Command", command, env={
        "SCRIPT": script, "POWERSHELL_TELEMETRY_OPTOUT": 1, "POWERSHELL_UPDATECHECK": "Off",
        "DOTNET_SYSTEM_GLOBALIZATION_INVARIANT": 1,
    }).stdout


def test_actionlint_has_no_complaint():
    [*workflows] = ROOT.glob(".github/workflows/*.yml")
    assert any(str(SCRIPT.relative_to(ROOT)) in path.read_text() for path in workflows)
    run(find_tool("actionlint"), *workflows, cwd=ROOT)


def test_the_script_has_the_syntax_of_windows_powershell():
    assert SCRIPT.read_bytes().isascii(), "5.1 reads a file without a BOM in the ANSI code page"
    assert pwsh(PARSE, SCRIPT) == ""


def test_mistakes_and_newer_syntax_would_be_found(tmp_path):
    (tmp_path / "new.ps1").write_text("$a = $b ?? 1\n$a = $b ? 1 : 2\nls && ls\nif (\n")
    assert set(re.findall(r"line (\d)", pwsh(PARSE, tmp_path / "new.ps1"))) == set("1234")


def test_the_script_can_read_a_real_page(etwmeter, tmp_path):
    paths, totals = write_host_traces(etwmeter.path.parent, tmp_path, 300)
    page = etwmeter("replay", *paths).stdout
    (tmp_path / "page").write_text(page)
    sums = pwsh(PARSE + DEFINE_FUNCTIONS + f"""
        $page = Get-Content -Raw '{tmp_path}/page'
        Get-Sum $page process_disk_io_bytes_total 'disk_io_direction="write"'
        Get-Sum $page dns_lookup_duration_seconds_count
        Get-Sum $page system_cpu_logical_count
        Get-Sum $page windows_process_starts_total '"absent.exe"'
    """, SCRIPT)
    assert list(map(float, sums.split())) == [totals["disk_bytes_written"], 2 * SECONDS, 4, 0]

    manual = (ROOT / "docs/metrics.md").read_text(encoding="utf-8")
    names = re.findall(r"-Sum (?:\$page |\(Get-Page\) )?(\w+_\w+)", SCRIPT.read_text())
    assert names
    assert [name for name in names if f"\n{name}" not in page and f"`{name}`" not in manual] == []
