"""`profile`: folded stacks of real and made-up traces, and the flame graph in a browser."""

import re
from collections import Counter

import pytest

from made_stacks import (AT_END, AT_START, CLR, CLR_RUNDOWN, END, KERNEL, LOAD, START, image,
                         method, process, sample, thread, walk)
from made_trace import pack_buffer, pack_event

WIN8 = "kernel-clr-compressed-win8"
SECOND = 10**7


def folded(program, *args, **options):
    lines = program("profile", *args, **options).stdout.splitlines()
    stacks = {stack: int(count) for stack, count in (line.rsplit(" ", 1) for line in lines)}
    assert len(stacks) == len(lines)
    return stacks


def busy_samples(facts):
    [value] = [each["value"] for each in facts["aggregates"] if each["name"] == "cpu_samples"]
    return value["events"] - value["thread_id_zero"]


@pytest.mark.parametrize("name", [WIN8, "kernel-clr-win7"])
def test_counts_add_up_to_the_samples_outside_the_idle_thread(etwmeter, trace, expected, name):
    assert sum(folded(etwmeter, trace(name)).values()) == busy_samples(expected(name))


def test_frames_have_modules_and_methods(etwmeter, trace):
    stacks = folded(etwmeter, trace(WIN8), "--process", "test.x64")
    assert {stack.split(";")[0] for stack in stacks} == {"Test.x64.exe (3676)"}
    in_main = [stack for stack in stacks if "Test.Program.Main" in stack.split(";")]
    assert in_main and all(re.match(r"[^;]+;ntdll\.dll\+0x\w+;kernel32\.dll\+", stack)
                           for stack in in_main)
    assert any(";ntoskrnl.exe+0x" in stack for stack in in_main), "the halves are joined"


def test_other_events_count_once_each(etwmeter, trace, expected):
    disk = "3d6fa8d4-fe05-11d0-9dda-00c04fd7ba7c"
    [count] = [row["count"] for row in expected(WIN8)["per_event"]["counts"]
               if row["provider"] == disk and row["opcode"] == 12]
    stacks = folded(etwmeter, trace(WIN8), "--event", "readinit")
    assert sum(stacks.values()) == count
    assert folded(etwmeter, trace(WIN8), "--provider", "kernel/DiskIo", "--id", "12") == stacks


def test_windows_build_gives_the_same(etwmeter, etwmeter_exe, trace):
    assert folded(etwmeter_exe, trace(WIN8)) == folded(etwmeter, trace(WIN8))


def test_names_follow_time(etwmeter, made):
    path = made(
        sample(11, 0x1008), process(AT_START, 8, "old.exe"), thread(AT_START, 8, 11),
        image(END, 8, 0x1000, "first.dll"), sample(11, 0x1008),
        image(LOAD, 8, 0x800, "second.dll"), sample(11, 0x1008),
        thread(END, 8, 11), process(END, 8, "old.exe"),
        process(START, 8, "new.exe"), thread(START, 8, 11), sample(11, 0x1008),
        sample(11, KERNEL + 4), sample(11, 0x5004), sample(0, KERNEL), sample(99, 0x20),
        image(AT_END, 0, KERNEL, "ntoskrnl.exe"), image(AT_END, 8, 0x5000, "native.ni.dll"),
        method(CLR_RUNDOWN, 144, 8, 0x5000, "Shop.Cart", "Add"))
    assert folded(etwmeter, path) == {
        "old.exe (8);first.dll+0x8": 1, "old.exe (8);0x1008": 1, "old.exe (8);second.dll+0x808": 1,
        "new.exe (8);0x1008": 1, "new.exe (8);ntoskrnl.exe+0x4": 1, "new.exe (8);Shop.Cart.Add": 1,
        "[unknown];0x20": 1}
    assert folded(etwmeter, path, "--process", "old", "--until", "2s") == {
        "old.exe (8);first.dll+0x8": 1}


def test_halves_are_joined_and_a_missing_one_leaves_the_address(etwmeter, made):
    path = made(sample(11, KERNEL), walk(SECOND, 8, 11, KERNEL, KERNEL + 1),
                walk(SECOND, 8, 11, 0x10, 0x20), sample(11, KERNEL), walk(4 * SECOND, 8, 11, 0x30))
    assert folded(etwmeter, path) == {f"[unknown] (8);0x20;0x10;{KERNEL + 1:#x};{KERNEL:#x}": 1,
                                      f"[unknown] (8);0x30;{KERNEL:#x}": 1}


def test_the_tree_reaches_its_limit_before_the_heap_does(etwmeter, made):
    """Each stack has 250 frames of its own, under the one of the process."""
    path = made()
    with path.open("ab") as file:
        for first in range(1, 4101, 50):
            file.write(pack_buffer([
                pack_event(event, n) for n in range(first, first + 50)
                for event in (sample(11, 0x10), walk(n, 8, 11, *[0x10] * 249, n << 8))]))
    done = etwmeter("profile", path)
    whole = [line for line in done.stdout.splitlines() if "[truncated]" not in line]
    assert len(whole) == (1_000_000 - 1) // 250
    assert f"{4100 - len(whole)} stacks found no room" in done.stderr


MARKUP = "<img src=x onerror=a()>"


@pytest.fixture
def hostile(made):
    return made(process(START, 8, MARKUP + ";\n"), image(LOAD, 8, 0x1000, "a;b\r\n\u2028\x1b.dll"),
                method(CLR, 143, 8, 0x5000, "</script>", "x;y 99"), sample(11, 0x5000),
                walk(4 * SECOND, 8, 11, 0x5000, 0x1000))


def test_a_name_forges_no_frame_line_or_count(etwmeter, hostile):
    assert etwmeter("profile", hostile).stdout == (
        f"{MARKUP}:? (8);a:b??????.dll+0x0;</script>.x:y_99 1\n")


def test_nothing_to_count_fails_and_spares_the_output(etwmeter, trace, tmp_path):
    (tmp_path / "out").write_text("kept")
    done = etwmeter("profile", trace("tracelogging-dotnet-win11"), "--event", "absent",
                    "-o", tmp_path / "out", expect=1)
    assert "no such events; --event can choose among those with stacks: " in done.stderr
    assert (tmp_path / "out").read_text() == "kept"
    assert "no CPU samples" in etwmeter("profile", trace("clr-rundown"), expect=1).stderr
    assert "--process leaves none of the 6215 CPU samples" in etwmeter(
        "profile", trace(WIN8), "--process", "absent", expect=1).stderr
    assert "--id: " in etwmeter("profile", trace("clr-rundown"), "--id", "x", expect=2).stderr


def test_a_cut_trace_gives_its_first_part(etwmeter, trace, expected, tmp_path):
    data = trace("kernel-clr-win7").read_bytes()
    (tmp_path / "cut.etl").write_bytes(data[:len(data) * 3 // 4 + 100])
    total = sum(folded(etwmeter, tmp_path / "cut.etl", expect=3).values())
    assert 0 < total <= busy_samples(expected("kernel-clr-win7"))


@pytest.fixture
def page(etwmeter, browser, tmp_path):
    path = tmp_path / "flame.html"

    def show(*args, expect=0, **view):
        etwmeter("profile", *args, "-o", path, expect=expect)
        browser.open(path, **view)

    yield show
    assert browser.errors() == [] and browser.requests() == {path.as_uri()}


def test_flame_graph(etwmeter, trace, page, browser):
    def press(*keys):
        for key in keys:
            browser.driver.switch_to.active_element.send_keys(key)

    def frame(name):
        return browser.find(f'.flame-frame[aria-label^="{name},"]')[0]

    enter, escape, right, down = "\ue007", "\ue00c", "\ue014", "\ue015"
    stacks = folded(etwmeter, trace(WIN8))
    processes = Counter()
    for stack, count in stacks.items():
        processes[stack.split(";")[0]] += count
    _, (second, count) = processes.most_common(2)
    page(trace(WIN8))
    assert browser.texts(".flame-status > *") == ["All", "6,215 samples (100.0%)"]
    whole = frame("All").size["width"]

    frame("All").click()
    press(down, right, enter)
    assert browser.texts(".flame-status > *") == [second, f"{count} samples ({count / 6215:.1%})"]
    assert frame(second).size["width"] == whole
    press(escape, "/", "program.MAIN")
    count = sum(count for stack, count in stacks.items() if "Program.Main" in stack)
    assert browser.texts(".flame-found") == [f"In {count:,} samples ({count / 6215:.1%})"]

    frame("Test.Program.Main").click()
    assert frame("Test.Program.Main").size["width"] == whole
    browser.find(".flame-reset")[0].click()
    assert frame("Test.Program.Main").size["width"] < whole and not browser.find(".flame-match")
    browser.find(".flame-offsets")[0].click()
    assert any(text.startswith("clr.dll+0x") for text in browser.texts(".flame-frame"))


def test_markup_stays_text_in_a_narrow_window(hostile, page, browser):
    page(hostile, "--process", "<*", width=360, theme="dark")
    assert browser.texts(".flame-frame") == [
        "All", f"{MARKUP}:? (8)", "a:b??????.dll", "</script>.x:y_99"]
    assert browser.run("return document.documentElement.scrollWidth") == 360


def test_the_page_tells_what_is_missing_and_shows_a_methods_own_name(made, page, browser):
    path = made(method(CLR, 143, 8, 0x5000, "Contoso." * 9 + "Cart", ".ctor"),
                thread(START, 8, 11), sample(11, 0x5000))
    path.write_bytes(path.read_bytes() + bytes(range(200)))
    page(path, expect=3, width=360)
    assert "1 damaged place" in browser.texts(".notice")[0]
    assert browser.texts(".flame-gaps") == ["Gaps: 1 sample without a stack."]
    assert re.fullmatch(r"(Contoso\.){1,4}Cart\.\.ctor", browser.texts(".flame-frame")[-1])
