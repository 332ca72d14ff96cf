"""Packs side by side: whose table a name means, and what `check` says of the whole."""

import pytest

from exposition import replay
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


@pytest.mark.parametrize("command", ["check", "test", "explain"])
def test_a_configuration_given_as_a_pack_is_not_quoted(etwmeter, tmp_path, command):
    (tmp_path / "c.yaml").write_text("exporters: {otlp: {headers: {key: hunter2}}}")
    done = etwmeter(command, "--pack", tmp_path / "c.yaml", expect=2)
    assert "give it with --config" in done.stdout + done.stderr
    assert "hunter2" not in done.stdout + done.stderr
