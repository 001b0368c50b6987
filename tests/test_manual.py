"""The manual's links lead somewhere, and its index lists every page."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted(DOCS.glob("*.md"))]


def prose(page):
    return re.sub(r"(?ms)^```.*?^```", "", page.read_text(encoding="utf-8"))


def relative_links(page):
    targets = re.findall(r"\]\(([^)\s]+)\)", re.sub(r"`[^`\n]*`", "", prose(page)))
    return [target for target in targets if "://" not in target]


def anchors(page):
    """The anchors that GitHub gives the page's headings."""
    headings = re.findall(r"(?m)^#+ (.+)$", prose(page))
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def resolves(page, link):
    name, _, anchor = link.partition("#")
    target = page.parent / name if name else page
    return target.exists() and (not anchor or anchor in anchors(target))


def test_every_relative_link_and_anchor_resolves():
    links = [(page, link) for page in PAGES for link in relative_links(page)]
    assert links
    assert [f"{page.name}: {link}" for page, link in links if not resolves(page, link)] == []


def test_the_index_lists_every_page():
    listed = {link.partition("#")[0] for link in relative_links(DOCS / "index.md")}
    assert {page.name for page in DOCS.glob("*.md")} - listed == {"index.md"}
