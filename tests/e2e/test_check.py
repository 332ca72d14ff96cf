"""`check`: every mistake in one run, each at its place, and never a secret."""

import re

import pytest

FINDING = re.compile(r"^(\S+):(\d+):(\d+): error: (.*)\n *\d+ \| (.*)\n +\| ( *)\^$", re.M)

PACK = """pack: own
params: {slow: 1s}
providers: {h: Microsoft-Windows-HttpService}
metrics:
- {counter: own, from: h/12, if: HttpStatus == 200}
"""

# A » stands before each mistake.
BAD_CONFIG = r"""packs:
- »dsk
- {file: p.yaml, »sesion: web, params: {slow: »3}}
- »missing.yaml
manifests: ["C:»\new.man"]
sessions:
  web: {buffer_size: »1, flush: »5, »max_bufers: 3}
limits: {»memroy: 1GiB, reorder: »"${UNSET}"}
»limits: {}
exporters:
  otlp: {endpoint: »"ftp://localhost", »intervall: 5s, timeout: »4}
  prometheus: {listen: »9464}
"""

BAD_PACK = """pack: p
params: {slow: 1s}
providers:
  k: »kernel/Proces
  h: Microsoft-Windows-HttpService
spans:
  req:
    timeout: »5
    start: {from: h/1, key: »$relatd}
    stop: {from: h/12, set: {status: HttpStatus, size: »Szie}}
metrics:
- histogram: a
  unit: s
  »form: span/req
  value: $duration
- counter: b
  from: h/2
  if: >-
    HttpVerb == 4 &&
      »lowr(»Ulr) == 'é'
  labels:
    a: '''é'' + »prco[$pid].name'
    b: &sum "HttpVerb »+ Url"
    c: *sum
    d: Url »= 'x'
- {counter: c, from: span/req, value: »staus, if: status »> 'a' && size > 0}
- {counter: d, from: k/1, value: Anything}
"""


def marked(name, text):
    return [(name, number, mark.start() + 1 - before)
            for number, line in enumerate(text.split("\n"), 1)
            for before, mark in enumerate(re.finditer("»", line))]


def check(etwmeter, folder, *args, **options):
    done = etwmeter("check", *args, expect=2, cwd=folder, **options)
    assert done.stdout == ""
    return done.stderr


def write_bad_files(folder, **saved_as):
    for name, text in {"c.yaml": BAD_CONFIG, "p.yaml": BAD_PACK}.items():
        (folder / name).write_text(text.replace("»", ""), **saved_as)


def test_every_mistake_is_reported_once_at_its_place(etwmeter, tmp_path):
    write_bad_files(tmp_path, encoding="utf-8")
    report = check(etwmeter, tmp_path, "--config", "c.yaml")
    found = FINDING.findall(report)
    wanted = marked("c.yaml", BAD_CONFIG) + marked("p.yaml", BAD_PACK)
    assert [(name, int(line), int(column)) for name, line, column, *_ in found] == wanted
    assert report.endswith(f"found {len(wanted)} mistakes\n")

    lines = BAD_PACK.replace("»", "").split("\n")
    for name, line, column, _, quoted, indent in found:
        if name == "p.yaml":
            assert (quoted, len(indent) + 1) == (lines[int(line) - 1], int(column))
    assert set(re.findall(r"did you mean '(.*)'\?", report)) >= {
        "disk", "session", "max_buffers", "memory", "interval", "kernel/Process", "$related",
        "from", "lower", "Url", "proc", "status"}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_files_as_windows_saves_them_give_the_same_report(etwmeter, tmp_path, encoding):
    write_bad_files(tmp_path, encoding="utf-8")
    clean = check(etwmeter, tmp_path, "--config", "c.yaml")
    write_bad_files(tmp_path, encoding=encoding, newline="\r\n")
    assert check(etwmeter, tmp_path, "--config", "c.yaml") == clean


def test_other_commands_stop_at_the_first_mistake(etwmeter, demo_trace, tmp_path):
    (tmp_path / "p.yaml").write_text(PACK.replace("HttpStatus == 200", "HttpStaus == Tow"))
    assert etwmeter("replay", demo_trace, "--pack", "p.yaml", expect=2, cwd=tmp_path).stderr == (
        "etwmeter: error: p.yaml:5:34: unknown field 'HttpStaus'; did you mean 'HttpStatus'?\n"
        "    5 | - {counter: own, from: h/12, if: HttpStaus == Tow}\n"
        "      |                                  ^\n"
    )


def test_a_broken_file_does_not_hide_the_others(etwmeter, tmp_path):
    (tmp_path / "c.yaml").write_text("packs:\n\t- disk")
    (tmp_path / "a.yaml").write_text("pack: a: b")
    (tmp_path / "b.yaml").write_text(PACK.replace("HttpStatus", "Status"))
    report = check(etwmeter, tmp_path, "--config", "c.yaml", "--pack", "a.yaml", "--pack", "b.yaml")
    assert [finding[0] for finding in FINDING.findall(report)] == ["c.yaml", "a.yaml", "b.yaml"]


@pytest.mark.parametrize("flag, head", [("--config", ""), ("--pack", PACK)])
def test_the_report_is_bounded(etwmeter, tmp_path, flag, head):
    (tmp_path / "f.yaml").write_text(head + "".join(f"key{n}: 1\n" for n in range(5000)))
    report = check(etwmeter, tmp_path, flag, "f.yaml")
    assert len(FINDING.findall(report)) == 100
    assert report.endswith("stopped after 100 mistakes\n")


@pytest.mark.parametrize(
    "text, place, message",
    [
        ("packs: [{params: {}}]", "1:9", "give either 'pack' or 'file'"),
        ("packs:\n- {pack: net, params: {byte: true}}", "2:24", "pack net has no param 'byte'"),
        ("manifests: [mine.man]", "1:13", "mine.man: no such file"),
        ("limits: {memory: 128MB}", "1:18", "expected a size in bytes, KiB, MiB or GiB"),
        ("limits: {memory: 128}", "1:18", "128 is outside the range of 16MiB to 1024GiB"),
        ("limits: {memory:1GiB}", "1:16", "put a space after a key's colon"),
        ("resource: {a: '${file:none}'}", "1:15", "none: no such file"),
        ("resource: {a: '${A'}", "1:15", "has no '}'"),
        ("exporters:\n  otlp:\n    timeout: 1s", "3:5", "'endpoint' is missing"),
        ("exporters:\n  otlp:\n    endpoint: https://localhost\n    ca_file: none", "4:14",
         "ca_file"),
        ("recorder: {folder: c.yaml}", "1:20", "c.yaml: it is not a folder"),
        (PACK, "1:1", "this is a pack, not a configuration"),
    ],
)
def test_wrong_configuration(etwmeter, tmp_path, text, place, message):
    (tmp_path / "c.yaml").write_text(text)
    [finding] = FINDING.findall(check(etwmeter, tmp_path, "--config", "c.yaml"))
    assert ":".join(finding[1:3]) == place
    assert message in finding[3]


def test_many_schema_files_are_named_by_their_folder(etwmeter, tmp_path):
    (tmp_path / "empty").mkdir()
    report = check(etwmeter, tmp_path, *["--tmf", "empty"] * 257)
    assert "more than 256 entries; name their folder instead" in report


GUID = "{dd5ef90a-6398-47a4-ad34-4dcecdef795f}"


@pytest.mark.parametrize(
    "text, cause",
    [
        ("providers:\n\th: x", "indented with a tab"),
        ("params: {a: 1, a: 2}", "duplicate key 'a'"),
        (r'params: {a: "C:\new"}', "put text with backslashes in single quotes"),
        (r'params: {a: "C:\Users"}', "put text with backslashes in single quotes"),
        (f"providers:\n  h: {GUID.replace('f}', '}')}", "not a GUID of 8-4-4-4-12 hex digits"),
        ("tier:\xa0role\nmaps: {}", "line 2 holds a no-break space"),
        ("```", "a Markdown fence"),
        ("metrics:\n- {counter: c, help: {requests}}", "put quotes around text in braces"),
        ("metrics:\n- value: A ? 1 : 2", "a second ': ' in one value"),
        ("metrics:\n- {if: glob(A, '*')}", "put quotes around a value that holds a comma"),
        ("metrics:\n- {counter: c, value: bytes(0, 1)}", "a value that holds a comma"),
        ("metrics:\n- if: !Done", "quote an expression that starts with '!'"),
        ("metrics:\n- if: 'a' == A", "that quotes enclose a whole value"),
    ],
)
def test_a_slip_in_yaml_is_named(etwmeter, tmp_path, text, cause):
    (tmp_path / "p.yaml").write_text(f"pack: p\n{text}\n", encoding="utf-8")
    assert cause in check(etwmeter, tmp_path, "--pack", "p.yaml")


def test_a_guid_in_braces_needs_no_quotes(etwmeter, tmp_path):
    (tmp_path / "p.yaml").write_text(
        PACK.replace("Microsoft-Windows-HttpService", GUID).replace("1s", f"1s, id: {GUID}"))
    assert etwmeter("check", "--pack", tmp_path / "p.yaml").stderr == ""


OTLP = "exporters:\n  otlp:\n    endpoint: http://localhost\n    "


@pytest.mark.parametrize(
    "text",
    [
        OTLP + "headers: Bearer hunter2",
        OTLP + "headers: {a b: hunter2}",
        OTLP + "hedaers: {authorization: hunter2}",
        OTLP + "headers: {authorization: hunter2, authorization: 'x, hunter2: }'}",
        OTLP + "headers:\n      authorization: Basic hunter2: hunter2",
        OTLP + "headers:\n\tauthorization: hunter2",
        OTLP + 'headers: {authorization: "\\"hunter2\\q, hunter2: a"}',
        OTLP + 'headers: {authorization: "hunter2',
        OTLP + "headers: {authorization: *hunter2}",
        OTLP + "headers: {authorization: [hunter2]}",
        OTLP + "headers:\n    authorization: hunter2",
        OTLP + "timeout: 5 # was hunter2: a",
        OTLP + "timeout: ${TOKEN}",
        OTLP + "timeout: ${LONG}",
        OTLP + "ca_file: ${TOKEN}",
        "exporters: {otlp: 'https://me:hunter2@localhost'}",
        "exporters: {otlp: {endpoint: 'ftp://me:hunter2@localhost/?key=hunter2'}}",
        "exporters: {otlp: {endpont: '${URL:-https://me:hunter2@localhost}'}}",
        "exporters: {prometheus: {listen: '${TOKEN}'}}",
        "exporters: {prometheus: {basic_auth: 'me:hunter2', bearer_token: [hunter2]}}",
        "exporters: {prometheus: {basic_auth: {username: me, password:hunter2}}}",
        "exporters: {prometheus: {basic_auth: {username: me, password: a,hunter2}}}",
        "exporter: {prometheus: {bearer_token: hunter2}}",
        "packs: ['${TOKEN}', '${file:token}.yaml', {pack: disk, session: '${TOKEN}'}]",
        "packs: [{pack: httpsys, params: {slow: '${TOKEN}'}, disable: ['${TOKEN}']}]",
        "packs: ['${LONG}.yaml']",
        "tmf: ['token/${TOKEN}']",
        "exporters: {file: {path: 'token/${TOKEN}'}}",
        "recorder: {folder: 'token/${TOKEN}'}",
        OTLP + "ca_file: token/${TOKEN}",
        "manifests: ['a\\${TOKEN}']",
        "sessions: {a: {name: '${TOKEN}'}, b: {name: '${TOKEN}'}}",
    ],
)
def test_no_secret_is_shown(etwmeter, tmp_path, text):
    (tmp_path / "c.yaml").write_text(text)
    (tmp_path / "token").write_text("hunter2\n")
    env = {"TOKEN": "hunter2", "LONG": "hunter2" * 50}
    report = check(etwmeter, tmp_path, "--config", "c.yaml", env=env)
    assert "c.yaml:" in report
    assert "hunter2" not in report
    if text.startswith("exporters:"):
        assert "hunter2" not in check(etwmeter, tmp_path, "--pack", "c.yaml", env=env)


def test_text_from_a_file_cannot_steer_the_terminal(etwmeter, tmp_path):
    (tmp_path / "p.yaml").write_text("pack: p # \x1b[2J \x9b\n", encoding="utf-8")
    assert not re.search("[\x1b\x9b]", check(etwmeter, tmp_path, "--pack", "p.yaml"))


def test_a_misspelt_member_gets_the_nearest_name(etwmeter, tmp_path):
    (tmp_path / "t.man").write_text(
        f"<events><provider name='T' guid='{{{'1' * 8}-1111-1111-1111-{'1' * 12}}}'>"
        "<templates><template tid='t'><struct name='Disks' count='2'>"
        "<data name='Size' inType='win:UInt32'/></struct></template></templates>"
        "<events><event value='1' template='t'/></events></provider></events>")
    (tmp_path / "p.yaml").write_text(
        "pack: p\nproviders: {t: T}\nmetrics:\n- counter: c\n  from: t/1\n"
        "  value: Disks[0].Size + Disks[1].Szie + Disks[0] + Disks.Size\n")
    report = check(etwmeter, tmp_path, "--pack", "p.yaml", "--manifest", "t.man")
    assert [finding[2:4] for finding in FINDING.findall(report)] == [
        ("35", "unknown member 'Szie' of Disks; did you mean 'Size'?"),
        ("42", "'Disks' is a struct; choose a member, as in Disks[0].Size"),
        ("53", "'Disks' is an array; choose an element, as in Disks[0]"),
    ]
