"""The manual's links lead somewhere, and each page can be reached from the README."""

import re

from processes import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")])


def prose(page):
    return re.sub(r"(?ms)^ *```.*?^ *```", "", page.read_text(encoding="utf-8"))


def links(page):
    """Each as the file that it leads to, and the anchor there."""
    for target in re.findall(r"\]\(([^):\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page))):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor


def anchors(page):
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-")
            for heading in re.findall(r"(?m)^#+ (.*)", prose(page))}


def test_links_lead_somewhere():
    broken = [f"{page.name}: {path.name}#{anchor}" for page in PAGES for path, anchor in links(page)
              if not path.exists() or (anchor and anchor not in anchors(path))]
    assert broken == []


def test_readme_lists_every_page():
    listed = {path for path, _ in links(ROOT / "README.md")}
    assert set(PAGES) - listed == {ROOT / "README.md"}
