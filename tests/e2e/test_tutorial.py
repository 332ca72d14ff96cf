"""Follows docs/tutorial.md: runs each `console` block, and applies each `diff` block."""

import os
import re
import shutil

from processes import ROOT, run

BLOCK = re.compile(r"^```(console|diff)\n(.*?)^```$", re.M | re.S)
COMMAND = re.compile(r"^\$ (.*)\n((?:(?!\$ ).*\n)*)", re.M)


def apply(diff, path):
    lines = diff.splitlines(keepends=True)
    old, new = ("\n" + "".join(line[1:] for line in lines if line[0] in marks)
                for marks in (" -", " +"))
    text = path.read_text()
    assert text.count(old) == 1, f"a reader would not know where to make this edit:\n{diff}"
    path.write_text(text.replace(old, new))


def shown_as(output):
    """Three dots stand for the rest of the output."""
    return re.escape(output).replace(re.escape("...\n"), "(?:.*\n)+")


def test_the_tutorial_works_word_for_word(etwmeter, demo_trace, tmp_path):
    shutil.copy(demo_trace, tmp_path / "demo.etl")
    env = {"PATH": f"{etwmeter.path.parent}{os.pathsep}{os.environ['PATH']}"}
    commands = edits = 0
    for kind, body in BLOCK.findall((ROOT / "docs/tutorial.md").read_text(encoding="utf-8")):
        if kind == "diff":
            apply(body, tmp_path / "shop.yaml")
            edits += 1
            continue
        for command, shown in COMMAND.findall(body):
            fails = re.search("^(FAIL|ERROR)", shown, re.M)
            output = run("bash", "-o", "pipefail", "-c", f"exec 2>&1; {command}", cwd=tmp_path,
                         env=env, expect=(1, 2) if fails else 0).stdout
            assert re.fullmatch(shown_as(shown), output) or output == shown, (
                f"$ {command}\n{output}")
            commands += 1
    assert commands >= 8 and edits >= 5
