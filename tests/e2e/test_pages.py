"""The report and the status page, in a browser."""

import base64
import contextlib
import functools
import json
import re

import pytest
from selenium.webdriver.common.keys import Keys
from selenium.webdriver.support.select import Select

from backends import http_get
from live_agent import HTTP as HTTP_SERVICE, Agent, counting, serve, write_config
from made_stacks import AT_END, DISK, image, read_end, read_start, walk
from otlp_receiver import Receiver
from processes import free_port, run, wait_until
from serving import start_server

WIN7, WIN8 = "httpsys-server-win7", "kernel-clr-compressed-win8"
UNITS = {"ns": 1e-9, "µs": 1e-6, "ms": 1e-3, "s": 1, "B": 1, "KiB": 2**10, "MiB": 2**20, "": 1}
HTTP = '[id="metric-http.server.request.duration"]'
SHOP = """
pack: shop
help: <i>Ours</i>
providers: {shop: Contoso-Shop}
spans:
  checkout:
    key: $activity
    start: {from: shop/CheckoutStart, set: {method: Method}}
    stop: {from: shop/CheckoutStop}
metrics:
  - {histogram: shop.checkout.duration, unit: s, from: span/checkout, value: $duration,
     labels: {method: method}}
  - {counter: shop.misses, from: shop/CacheMiss, max: 10, labels: {sku: Sku}}
"""


@pytest.fixture(scope="module")
def write_report(etwmeter, tmp_path_factory):
    @functools.cache
    def write(args, expect):
        path = tmp_path_factory.mktemp("report") / "report.html"
        etwmeter("report", *args, "-o", path, expect=expect)
        return path

    return write


@pytest.fixture
def report(write_report, browser):
    """report(*args) opens one. Afterwards it must have logged nothing and loaded nothing."""
    opened = []

    def show(*args, expect=0, **view):
        opened.append(write_report(args, expect))
        browser.open(opened[-1], **view)

    yield show
    assert browser.errors() == []
    assert {url.split("#")[0] for url in browser.requests()} == {opened[-1].as_uri()}


@pytest.fixture(scope="module")
def facts(expected):
    return lambda name: {item["name"]: item["value"] for item in expected(name)["aggregates"]}


@pytest.fixture(scope="module")
def demo_totals(etwmeter, tmp_path_factory):
    done = run(etwmeter.path.with_name("demo_trace"), tmp_path_factory.mktemp("totals") / "d.etl")
    return {name: int(value) for name, value in map(str.split, done.stdout.splitlines())}


@pytest.fixture
def marked_up_trace(demo_trace, tmp_path):
    data = demo_trace.read_bytes().replace(b"sqlservr.exe", b"<img src=x >")
    for old, new in ("/v1/orders", "/</script>"), ("/cart", "/<!--"):
        data = data.replace(old.encode("utf-16-le"), new.encode("utf-16-le"))
    path = tmp_path / "<b>&amp;{{data}}.etl"
    path.write_bytes(data)
    return path


def amount(text):
    number, _, unit = text.partition(" ")
    return float(number.replace(",", "")) * UNITS[unit]


def shown(value):
    """Pages round to three digits."""
    return pytest.approx(value, rel=0.005)


def show_all(browser):
    browser.run("document.querySelectorAll('.more').forEach((button) => button.click())")


def refresh(browser):
    """Spares the wait for the status page's timer."""
    browser.run("return refresh()")


def bars(browser, selector):
    return {name: amount(value) for name, _, value in browser.rows(selector)}


def test_a_kernel_trace(report, browser, trace, expected, facts):
    report(trace(WIN8))
    overview = browser.terms("#overview")
    assert amount(overview["Events"]) == expected(WIN8)["records"]["total"]
    assert amount(overview["Logical processors"]) == expected(WIN8)["header"]["cpu_count"]
    assert amount(overview["Providers"]) == len(expected(WIN8)["per_provider"]["counts"])
    assert overview["Events lost"] == "0"
    legend = [amount(count) for count in browser.texts(".legend .muted")]
    assert sum(legend) == expected(WIN8)["records"]["total"]
    assert legend[:6] == sorted(expected(WIN8)["per_provider"]["counts"].values())[:-7:-1]

    show_all(browser)
    assert browser.texts("#processes h3") == ["CPU samples", "Disk", "Network", "GC pauses"]
    cpu, disk, net = (bars(browser, f"#processes .card:nth-child({n})") for n in (1, 2, 3))
    assert sum(cpu.values()) == 6215 and next(iter(cpu)) == "test.x64.exe"
    known = facts(WIN8)
    assert sum(disk.values()) == shown(known["disk_read"]["bytes"] + known["disk_write"]["bytes"])
    assert sum(net.values()) == shown(sum(
        known[name]["bytes"] for name in ("tcp_send", "tcp_recv", "udp_send", "udp_recv")))
    assert "httpsys" not in browser.texts("h2") and "httpsys" in browser.texts("#files")[0]


def test_the_flame_graph_zooms(report, browser, trace):
    report(trace(WIN8))

    def frame():
        return browser.run("return [...document.querySelectorAll('.flame-frame')].find((node) =>"
                           "node.textContent.toLowerCase().startsWith('perfview.exe'))")

    whole = browser.find("#stacks .card")[0].size["width"]
    assert frame().size["width"] < whole / 10
    frame().click()
    assert frame().size["width"] > whole * 0.9
    browser.find(".flame-reset")[0].click()
    assert frame().size["width"] < whole / 10


def test_a_web_servers_trace(report, browser, trace, expected, facts):
    report(trace(WIN7))
    header, overview = expected(WIN7)["header"], browser.terms("#overview")
    assert amount(overview["Logical processors"]) == header["cpu_count"]
    assert overview["Clock"] == f"{header['cpu_mhz'] / 1000:.2f} GHz" and "Memory" not in overview
    assert f"Windows build {header['os_build']}" in browser.texts("header")[0]
    known = facts(WIN7)
    times = known["http_request_duration"]
    stats = browser.terms(HTTP)
    assert amount(stats["Count"]) == times["pairs"]
    assert amount(stats["Max"]) == shown(times["max_100ns"] / 1e7)
    assert {row[0]: int(row[1]) for row in browser.rows(HTTP)} == known["http_responses_by_status"]
    Select(browser.find(f"{HTTP} select")[0]).select_by_visible_text("url.scheme")
    assert [row[:2] for row in browser.rows(HTTP)] == [["http", "291"]]

    show_all(browser)
    spans = browser.rows("#spans")
    assert len(spans) == 20 and amount(spans[0][0]) == shown(times["max_100ns"] / 1e7)
    assert all(re.search("url.path /(helloworld.htm|windir.txt)", row[2]) for row in spans)
    assert browser.find("#stacks") == []


def test_quantiles_are_near_those_of_the_events(report, browser, etwmeter, trace):
    started, times = {}, []
    for event in events_of(etwmeter, trace(WIN7)):
        if event["id"] in (1, 10, 12):
            _, minutes, seconds = event["time"][:-1].split(":")
            at = 60 * int(minutes) + float(seconds)
            if event["id"] == 1:
                started[event["fields"]["RequestId"]] = at
            else:
                times.append(at - started.pop(event["fields"]["RequestId"]))
    times.sort()
    assert len(times) == 291
    report(trace(WIN7))
    stats = browser.terms(HTTP)
    assert amount(stats["p50"]) == pytest.approx(times[145], rel=0.025)
    assert amount(stats["p99"]) == pytest.approx(times[288], rel=0.025)


def events_of(etwmeter, path):
    return map(json.loads, etwmeter("dump", path, "--format", "json").stdout.splitlines())


def test_a_users_pack_gets_its_charts(report, browser, demo_trace, demo_totals, tmp_path):
    (tmp_path / "shop.yaml").write_text(SHOP)
    report(demo_trace, "--pack", tmp_path / "shop.yaml")
    assert browser.texts("h2") == ["Overview", "Latency", "CPU stacks", "shop", "Files"]
    assert browser.texts("#pack-shop > p") == ["<i>Ours</i>"]
    assert amount(browser.terms("#pack-shop")["Count"]) == demo_totals["checkouts"]
    assert {row[0] for row in browser.rows(".wide")} == {"card", "wallet", "invoice"}
    show_all(browser)
    misses = bars(browser, '[id="metric-shop.misses"]')
    assert len(misses) > 10 and "(none)" not in misses  # A report goes beyond the pack's `max`.


def test_rules_read_stacks_as_in_a_replay(report, browser, made, tmp_path):
    path = made(read_start(1), walk(10**7, 8, 1004, 0x1010, 0x1020), read_end(1),
                image(AT_END, 8, 0x1000, "shop.exe"))
    read = {**DISK["spans"]["read"], "trace": {"attributes": {"code.stacktrace": "stack"}}}
    report(path, *write_config(tmp_path, {**DISK, "spans": {"read": read}}))
    assert browser.texts("#spans .pairs bdi") == ["shop.exe+0x10\nshop.exe+0x20"]


def test_series_over_the_limit_are_named_so(report, browser, demo_trace, demo_totals, tmp_path):
    pack = counting("Microsoft-Windows-HttpService", "1-12", labels={"time": "str($time)"})
    report(demo_trace, *write_config(tmp_path, pack))
    assert browser.texts("#metric-n .picker") == ["By time"]
    assert amount(browser.terms("#metric-n")["Total"]) == 5 * demo_totals["requests"]
    assert browser.rows("#metric-n")[0][0] == "(over the limit)"


def test_markup_shows_as_text(report, browser, marked_up_trace):
    report(marked_up_trace)
    assert browser.texts("h1") == [marked_up_trace.name]
    assert "<img src=x >" in bars(browser, "#processes")
    assert {"/</script>", "/<!--"} <= set(browser.texts("#spans bdi"))
    assert any(text.startswith("<img src=x >") for text in browser.texts(".flame-frame"))
    assert browser.find("img, h1 *, td b") == [] and len(browser.find("script")) == 2


def test_the_policy_refuses_markup_and_requests(report, browser, demo_trace):
    report(demo_trace)
    assert browser.run("try { document.body.innerHTML = '<b>'; } catch (e) { return e.name; }") \
        == "TypeError"
    browser.errors()
    browser.run(f"return fetch('http://127.0.0.1:{free_port()}/').catch(() => null)")
    assert any("Content Security Policy" in message for message in browser.errors())


def test_loss_and_damage_are_told(report, browser, trace, demo_trace, tmp_path):
    cut = tmp_path / "cut.etl"
    cut.write_bytes(demo_trace.read_bytes()[:200000])
    report(trace("windows-update-lost-events"), cut, expect=3)
    assert browser.terms("#overview")["Events lost"] == "41"
    assert re.search("41 events that Windows lost.* damaged place", browser.texts(".notice")[0])


def test_a_trace_that_no_pack_reads_says_what_to_do(report, browser, made):
    report(made())
    assert "'etwmeter new'" in browser.texts(".notice")[0]
    assert len(browser.find(".timeline .columns > div")) > len(browser.find(".columns i")) == 1


@pytest.mark.parametrize("name", [WIN8, WIN7, "never-closed", "kernel-shutdown-win10"])
def test_a_narrow_window_holds_the_page(report, browser, trace, name):
    report(trace(name), width=360)
    assert browser.texts("h2")[-1] == "Files"
    assert not re.search(r"\bNaN|undefined|Infinity|∞", browser.texts("main")[0])
    assert browser.run("return document.documentElement.scrollWidth") <= 360


def test_themes_and_the_keyboard(report, browser, demo_trace):
    def brightness():
        colour = browser.run("return getComputedStyle(document.body).backgroundColor")
        return int(re.search(r"\d+", colour)[0])

    report(demo_trace, theme="dark")
    assert brightness() < 40
    report(demo_trace, theme="light")
    assert brightness() > 220
    browser.find("#spans .more")[0].send_keys(Keys.ENTER)
    assert len(browser.rows("#spans")) == 20
    before = browser.texts(".timeline p")
    browser.find(".legend button")[0].send_keys(Keys.SPACE)
    assert browser.texts(".timeline p") != before


def test_a_failure_leaves_the_last_report(etwmeter, tmp_path):
    (tmp_path / "text.etl").write_text("no trace")
    (tmp_path / "old.html").write_text("old")
    done = etwmeter("report", "text.etl", "-o", "old.html", cwd=tmp_path, expect=1)
    assert "text.etl" in done.stderr and (tmp_path / "old.html").read_text() == "old"


def test_the_status_page(etwmeter, browser, marked_up_trace, demo_totals, tmp_path):
    (tmp_path / "shop.yaml").write_text(SHOP)
    agent, port = start_server(etwmeter, marked_up_trace, tmp_path, {}, "--pack", "httpsys",
                               "--pack", "disk", "--pack", tmp_path / "shop.yaml")
    url = f"http://127.0.0.1:{port}/"
    browser.open(url, width=360)
    wait_until(lambda: browser.terms("#overview")["Events a second"] == "0", "a refresh")
    assert browser.terms("#overview")["Sessions and packs"] == "All up"
    assert browser.rows("#sessions")[0][:2] == [marked_up_trace.name, "up"]
    packs = {row[0]: row for row in browser.rows("#packs")}
    assert amount(packs["httpsys"][2]) == 5 * demo_totals["requests"]
    assert amount(packs["disk"][2]) == demo_totals["disk_reads"] + demo_totals["disk_writes"]
    assert amount(packs["httpsys"][4]) > 0
    assert browser.rows("#series")[1][::2] == ["shop.misses", "100%"]
    spans = browser.rows("#spans")
    assert sum(amount(row[0]) >= 1 for row in spans) == demo_totals["requests_over_1s"]
    assert all(amount(row[0]) >= 1 or "failed" in row[1] for row in spans)
    assert "/</script>" in browser.texts("#spans bdi") and browser.find("img, b") == []
    assert browser.run("return document.documentElement.scrollWidth") <= 360
    assert browser.errors() == [] and browser.requests() == {url}

    agent.stop()
    refresh(browser)
    assert "does not answer" in browser.texts("header")[0]


def test_the_status_page_tells_of_damage_and_leaves_out_what_is_dropped(etwmeter, browser,
                                                                        demo_trace, tmp_path):
    (tmp_path / "cut.etl").write_bytes(demo_trace.read_bytes()[:-60000])
    _, port = start_server(etwmeter, tmp_path / "cut.etl", tmp_path, {},
                           packs=[{"pack": "httpsys", "drop_labels": ["url.path"]}])
    browser.open(f"http://127.0.0.1:{port}/")
    browser.run("document.querySelector('#exporters a').focus()")
    before = browser.texts("#exporters")
    wait_until(lambda: refresh(browser) or browser.texts("#exporters") != before,
               "a change despite the focus")
    assert browser.run("return document.activeElement.textContent") == "/metrics"
    assert "1 damaged place" in browser.texts(".notice")[0]
    assert "url.scheme" in browser.texts("#spans")[0]
    assert "url.path" not in browser.texts("#spans")[0]


def test_the_status_page_tells_of_an_outage_while_it_lasts(etwmeter, browser, demo_trace, tmp_path):
    def notices():
        refresh(browser)
        return "".join(browser.texts(".notice"))

    with contextlib.closing(Receiver()) as receiver:
        _, port = start_server(etwmeter, demo_trace, tmp_path, {}, "--otlp", receiver.endpoint)
        browser.open(f"http://127.0.0.1:{port}/")
        wait_until(lambda: re.search("OTLP cannot deliver.* spans", notices()), "the notice")
        receiver.listen()
        wait_until(lambda: notices() == "", "the notice to go")


def test_the_status_page_needs_the_password_and_holds_no_secret(etwmeter, browser, demo_trace,
                                                                tmp_path):
    with contextlib.closing(Receiver()) as receiver:
        receiver.listen()
        _, port = start_server(
            etwmeter, demo_trace, tmp_path, {"basic_auth": {"username": "u", "password": "s3cret"}},
            "--otlp", receiver.endpoint + "/s3cret")
        assert http_get(port, "/")[0] == 401
        login = "Basic " + base64.b64encode(b"u:s3cret").decode()
        assert "s3cret" not in str(http_get(port, "/", headers={"Authorization": login}))
        browser.open(f"http://u:s3cret@127.0.0.1:{port}/")
        wait_until(lambda: browser.terms("#overview")["Events a second"] == "0", "a refresh")
        queues = {row[0]: row for row in browser.rows("#exporters")}
        assert amount(queues["OTLP spans"][1]) > 0


def test_the_status_page_of_a_live_agent(host, browser):
    host.register(HTTP_SERVICE, kernel=True)
    agent = Agent(host, {"pack": "httpsys", "params": {"capture": True, "slow": "1h"}},
                  recorder={"ring_size": "1MiB"})
    agent.wait_for("etwmeter_recorder_up", 1)
    serve(host, [1, 2], 4)
    serve(host, [3], 6)
    agent.wait_for("etwmeter_recorder_captures_total", 1, outcome="saved")
    [capture] = (host.folder / "captures").iterdir()
    browser.open(f"http://127.0.0.1:{agent.port}/")
    assert [row[:3] for row in browser.rows("#sessions")] == [["etwmeter", "up", "6"]]
    assert [row[:3] for row in browser.rows("#packs")] == [["httpsys", "up", "6"]]
    assert "keeps 1 capture," in browser.texts("#exporters")[0] and not browser.find(".notice")
    [[duration, _, attributes, _]] = browser.rows("#spans")
    assert amount(duration) == pytest.approx(6, abs=1) and capture.name in attributes
    assert not re.search(r"\bNaN|undefined", browser.texts("main")[0]) and browser.errors() == []
