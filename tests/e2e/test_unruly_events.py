"""From events that look alike, are cut short, or hold broken or translated text, to the exports."""

import contextlib
import struct

from backends import promtool_check_metrics
from etwsim import tracelogging, wide
from exposition import Page, replay
from live_agent import APP, Agent, counting, write_config
from otlp_official import Received, values
from otlp_receiver import Receiver
from processes import run

SHOP = "Shop.Billing"
ANSI, UINT8, UINT32 = 2, 4, 8


def paid(**fields):
    return tracelogging(SHOP, "Paid", fields)


def test_events_of_one_name_are_read_by_their_own_fields(etwmeter, made, tmp_path):
    pack = counting(SHOP, "Paid", labels={"who": "Who"})
    pack["metrics"][0]["value"] = "Sum"
    trace = made(*3 * [paid(Who="a", Sum=1000), paid(Sum=(UINT8, b"\7"), Who="b"),
                       paid(Tax=5, Who=(ANSI, b"c\0"), Sum=(UINT32, struct.pack("<I", 70000)))])
    page = replay(etwmeter, trace, *write_config(tmp_path, pack))
    assert page.by("who", "n_total") == {"a": 3000, "b": 21, "c": 210000}


def test_a_cut_field_is_absent_and_costs_only_the_rules_that_read_it(etwmeter, made, tmp_path):
    pack = counting(SHOP, "Paid", labels={"who": "Who"})
    pack["metrics"].append({"histogram": "sum", "from": "p/Paid", "value": "Sum", "buckets": [9]})
    trace = made(paid(Who="a", Sum=5), paid(Who="b", Sum=(UINT32, b"\1")), paid(Who="a", Sum=6))
    page = replay(etwmeter, trace, *write_config(tmp_path, pack))
    assert page.by("who", "n_total") == {"a": 2, "b": 1}
    assert (page.sum("sum_count"), page.sum("sum_sum")) == (2, 11)
    assert page.sum("etwmeter_rule_skipped_total") == 1


def test_broken_text_is_repaired_into_one_series_and_spoils_no_batch(etwmeter, made, tmp_path):
    pack = counting(SHOP, "Paid", labels={"who": "Who"})
    pack["metrics"][0]["help"] = "Payments."
    pack["logs"] = [{"log": "paid", "from": "p/Paid", "body": "Who", "attributes": {"who": "Who"}}]
    names = ["ok", "a\ud800", "a\udfff", (ANSI, b"a\xff\0"), "a\ufffd", 'q"\\\n', "ok"]
    with contextlib.closing(Receiver()) as receiver:
        receiver.listen()
        text = etwmeter("replay", made(*(paid(Who=name) for name in names)),
                        *write_config(tmp_path, pack), "--otlp", receiver.endpoint).stdout
        received = Received(receiver)  # The official decoder refuses what is not UTF-8.
    promtool_check_metrics(text)
    assert Page(text).by("who", "n_total") == {"ok": 2, "a\ufffd": 4, r'q\"\\\n': 1}
    assert {values(point.attributes)["who"]: point.as_int for point in received.points("n")} == {
        "ok": 2, "a\ufffd": 4, 'q"\\\n': 1}
    assert [log.body.string_value for log in received.logs] == [
        "ok", *4 * ["a\ufffd"], 'q"\\\n', "ok"]


MANIFEST = """<instrumentationManifest><instrumentation><events>
<provider name="Contoso-Shop" guid="{{{guid}}}">
<events><event value="1" version="{version}" level="win:Error" task="{task}" template="t"
  message="$(string.text)"/></events>
<tasks><task name="{task}" value="1"/></tasks>
<maps><valueMap name="m"><map value="2" message="$(string.text)"/></valueMap></maps>
<templates><template tid="t"><data name="State" inType="win:UInt32" map="m"/>
<data name="Share" inType="win:Double"/><data name="Item" inType="win:UnicodeString"/></template>
</templates></provider></events></instrumentation><localization><resources><stringTable>
<string id="text" value="{text}"/></stringTable></resources></localization>
</instrumentationManifest>"""


def test_a_hosts_translations_reach_no_series(host):
    """Each version of the event stands for a host with another display language."""
    languages = [("Sale", "Running"), ("Verkauf", "Wird ausgeführt"), ("販売", "実行中")]
    for version, (task, text) in enumerate(languages):
        (host.folder / "m.man").write_text(
            MANIFEST.format(guid=APP, version=version, task=task, text=text), encoding="utf-8")
        host.install(manifest=host.folder / "m.man")
    host.register(APP)
    pack = counting("Contoso-Shop", labels={"state": "State", "share": "str(Share)",
                                            "item": "lower(Item)"})
    agent = Agent(host, pack)
    for version in range(len(languages)):
        host.emit(APP, 1, struct.pack("<Id", 2, 1234.5) + wide("TITLE"), version=version, level=2)
    assert agent.wait_for("n_total", 3).rows("n_total") == [
        ({"state": "2", "share": "1234.5", "item": "title"}, 3)]


def test_the_program_never_asks_for_a_locale(etwmeter):
    """So the C library writes and reads numbers, and folds case, alike on every host."""
    imports = {line.split()[-1].partition("@")[0]
               for line in run("nm", "-D", "-u", etwmeter.path).stdout.splitlines()}
    assert "uname" in imports and not imports & {"setlocale", "newlocale", "uselocale"}
