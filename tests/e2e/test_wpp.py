"""WPP messages of a real trace, read with a .tmf file that is made up to match their layout."""

import struct

import pytest

GUID = "2818ef08-6a54-396f-2244-5a6ea4a98cf0"
TMF = f"""\
// PDB: cldflt.pdb
{GUID} cldflt // SRC=stream.c MJ= MN=
#typev stream_c120 43 "%0%!FUNC!: %10!p! of %11!p! gave %12!s!" // LEVEL=2 FUNC=Open
{{
stream, ItemPtr -- 10
Data->File, ItemPtr -- 11
status, ItemNTSTATUS -- 12
}}
"""
PACK = f"""\
pack: cloud
providers:
  stream: {GUID}
metrics:
  - {{counter: cloud.failures, unit: "{{failure}}", help: Failures., from: stream/43,
     labels: {{status: status}}}}
"""
NOT_FOUND = 0xC01C000F


@pytest.fixture
def cloud(trace, tmp_path):
    (tmp_path / "cloud.yaml").write_text(PACK)
    (tmp_path / "symbols" / "cldflt").mkdir(parents=True)
    return trace("wpp-cloud-filter")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_rules_read_arguments(etwmeter, cloud, tmp_path, encoding):
    (tmp_path / "symbols/cldflt" / f"{GUID}.TMF").write_text(TMF, encoding, newline="\r\n")
    (tmp_path / "c.yaml").write_text("tmf: [symbols]\npacks: [cloud.yaml]\n")
    count = cloud.read_bytes().count(struct.pack("<I", NOT_FOUND))

    done = etwmeter("replay", cloud, "--config", "c.yaml", "--format", "prometheus", cwd=tmp_path)

    assert f'cloud_failures_total{{status="{NOT_FOUND}"}} {count}\n' in done.stdout


def test_dump_shows_the_message(etwmeter, cloud, tmp_path):
    (tmp_path / "a.tmf").write_text(TMF)

    done = etwmeter("dump", cloud, "--tmf", "a.tmf", "--format", "json", cwd=tmp_path)

    assert "Open: FFFFBB88B0AA7010 of FFFFBB88AE321010 gave 0xC01C000F" in done.stdout


def test_a_wrong_file_is_named_with_its_line(etwmeter, tmp_path):
    (tmp_path / "a.tmf").write_text(TMF.replace("-- 11", "11"))

    done = etwmeter("check", "--tmf", "a.tmf", cwd=tmp_path, expect=2)

    assert "a.tmf:6: expected an argument, as in: count, ItemLong -- 11" in done.stderr


@pytest.mark.parametrize("spec, kind, shown", [
    ("d", "ItemLong", f'"status":{NOT_FOUND - 2**32}'),
    ("u", "ItemLong", f'"status":{NOT_FOUND}'),
    ("08X", "ItemLong", f'"status":{NOT_FOUND}'),
    ("s", f"ItemListLong(First={NOT_FOUND - 1:#x},Second)", "gave Second"),
])
def test_forms_of_real_drivers(etwmeter, cloud, tmp_path, spec, kind, shown):
    text = TMF.replace("%12!s!", f"%12!{spec}!").replace("ItemNTSTATUS", kind)
    (tmp_path / "a.tmf").write_text(text)
    done = etwmeter("dump", cloud, "--tmf", "a.tmf", "--format", "json", cwd=tmp_path)
    assert shown in done.stdout


def test_arguments_after_rarer_types_are_found(etwmeter, cloud, tmp_path):
    types = "ItemMACAddr", "ItemShort", "ItemWaitTime", "ItemChar4"
    lines = "".join(f"a{i}, {kind} -- {10 + i}\n" for i, kind in enumerate(types))
    (tmp_path / "a.tmf").write_text(f'{GUID} m\n#typev m_c1 43 "%0"\n{{\n{lines}}}\n')
    done = etwmeter("dump", cloud, "--tmf", "a.tmf", "--format", "json", cwd=tmp_path)
    assert f'"a3":"{NOT_FOUND:#x}"' in done.stdout
