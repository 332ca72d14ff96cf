"""Packs side by side: whose table a name means, and what `check` says of the whole."""

import pytest

from exposition import replay
from live_agent import HTTP, Agent, counting
from processes import ROOT


@pytest.fixture
def pack(tmp_path):
    """pack(name, table, reads): the flag for a pack whose table, if any, holds the pack's name."""
    def write(name, table=None, reads=None):
        text = f"pack: {name}\nproviders: {{s: {{name: Contoso-Shop, level: 4, any: 3}}}}\n"
        if table is not None:
            text += (f"tables: {{{table}: {{put: {{from: s/CacheMiss, key: 0,"
                     f" set: {{name: \"'{name}'\"}}}}}}}}\n")
        if reads is not None:
            text += (f"metrics: [{{counter: {name}.misses, from: s/CacheMiss,"
                     f" labels: {{owner: '{reads}[0].name'}}}}]\n")
        (tmp_path / f"{name}.yaml").write_text(text)
        return "--pack", tmp_path / f"{name}.yaml"
    return write


@pytest.mark.parametrize("table", ["proc", "driver", "module", "file_name"])
def test_a_pack_reads_its_own_table(etwmeter, demo_trace, pack, table):
    packs = *pack("a", table, table), *pack("b", table, table), "--pack", "all"
    page = replay(etwmeter, demo_trace, *packs)
    assert set(page.by("owner", "a_misses_total")) == {"a"}
    assert set(page.by("owner", "b_misses_total")) == {"b"}
    built_in = replay(etwmeter, demo_trace, "--pack", "all").of_packs()
    assert built_in.items() <= page.of_packs().items()


def test_a_file_lends_its_table_unless_two_could(etwmeter, demo_trace, pack):
    packs = *pack("a", reads="names"), *pack("b", "names")
    assert set(replay(etwmeter, demo_trace, *packs).by("owner", "a_misses_total")) == {"b"}
    assert "pack a reads a table 'names', and packs b and c both have one" in etwmeter(
        "check", *packs, *pack("c", "names"), expect=2).stderr


def test_other_built_in_tables_are_private(etwmeter, pack, tmp_path):
    (tmp_path / "p.yaml").write_text("pack: p\nmetrics: [{counter: n, from: rows/file_name}]")
    assert "unknown table or span 'file_name'" in etwmeter(
        "check", "--pack", "file", "--pack", tmp_path / "p.yaml", expect=2).stderr


def test_a_file_with_a_built_in_name_is_pointed_out(etwmeter, pack):
    copy = ROOT / "config/packs/process.yaml"
    assert etwmeter("check", "--pack", copy, "--pack", "all").stderr == ""
    assert "replaces the built-in pack dns" in etwmeter(
        "check", *pack("dns"), "--pack", "dns").stderr
    assert "lacks its table 'proc'" in etwmeter(
        "check", *pack("process"), "--pack", "disk", expect=2).stderr


def test_check_names_what_it_checked(etwmeter):
    assert etwmeter("check").stdout.startswith(
        "OK: 8 packs (disk, dns, host, memory, process, services, smb, tls) with ")
    assert etwmeter("check", "--pack", "images").stdout == (
        "OK: 1 pack (images) with 1 metric, 2 logs, 0 spans and 1 table\n")


def test_a_provider_without_a_schema_gets_one_warning(etwmeter, tmp_path):
    (tmp_path / "p.yaml").write_text(
        "pack: p\nproviders:\n  a: {name: One, level: 4, any: 1}\n"
        "  b: {name: Two, level: 4, any: 1}\nmetrics:\n"
        + "".join(f"- {{counter: n{i}, from: {'ab'[i % 2]}/{i}, value: Size}}\n" for i in range(9)))
    first, second = sorted(etwmeter("check", "--pack", tmp_path / "p.yaml").stderr.splitlines())
    assert "p.yaml:3:6: no schema is known for One," in first
    assert "p.yaml:4:6: no schema is known for Two," in second


@pytest.mark.parametrize("key, wrong, right", [
    ("level", 3, 4), ("any", 0x40, 0x50), ("all", 0x50, 0x10), ("ids", [2], [1]),
    ("not_ids", [1], [2])])
def test_a_filter_that_starves_a_rule_is_pointed_out(etwmeter, tmp_path, key, wrong, right):
    """A process start has level 4 and the keyword 0x10."""
    def check(value):
        (tmp_path / "p.yaml").write_text(
            f"pack: p\nproviders: {{k: {{name: Microsoft-Windows-Kernel-Process, {key}: {value}}}}}"
            "\nmetrics: [{counter: n, from: k/1}]")
        return etwmeter("check", "--pack", tmp_path / "p.yaml").stderr

    assert f"p.yaml:3:30: event 1 never arrives: the '{key}' of provider k" in check(wrong)
    assert check(right) == ""


@pytest.mark.parametrize("text", ["packs: []", "packs:\n# - dns\n"])
def test_an_emptied_list_of_packs_does_not_mean_the_default_ones(etwmeter, tmp_path, text):
    (tmp_path / "c.yaml").write_text(text)
    assert "name at least one pack" in etwmeter(
        "check", "--config", tmp_path / "c.yaml", expect=2).stderr


@pytest.mark.parametrize("command", ["check", "test", "explain"])
def test_a_configuration_given_as_a_pack_is_not_quoted(etwmeter, tmp_path, command):
    (tmp_path / "c.yaml").write_text("exporters: {otlp: {headers: {key: hunter2}}}")
    done = etwmeter(command, "--pack", tmp_path / "c.yaml", expect=2)
    assert "give it with --config" in done.stdout + done.stderr
    assert "hunter2" not in done.stdout + done.stderr


@pytest.mark.parametrize("exporters, ids", [({}, [2]), ({"file": {"path": "out.jsonl"}}, [2, 12])])
def test_the_events_of_a_log_are_asked_for_only_if_it_is_exported(host, exporters, ids):
    host.register(HTTP)
    rules = counting("Microsoft-Windows-HttpService", "2")
    rules["logs"] = [{"log": "l", "from": "p/12"}]
    agent = Agent(host, rules, exporters=exporters)
    assert host.sessions()["etwmeter"]["providers"][HTTP]["filters"]["event_ids"]["ids"] == ids
    assert ("the logs of pack pack0 are off" in agent.stop()) == (not exporters)
