import re
from functools import cache
from urllib.parse import unquote, urlsplit

from markdown_it import MarkdownIt

from tests.support.shop import ROOT

PAGES = sorted([*ROOT.glob("*.md"), *(ROOT / "docs").rglob("*.md")])


@cache
def tokens_of(page):
    return MarkdownIt().enable("table").parse(page.read_text())


def anchors_of(page):
    """As GitHub makes them from the headings."""
    tokens = tokens_of(page)
    headings = (tokens[at + 1] for at, token in enumerate(tokens) if token.type == "heading_open")
    texts = ("".join(part.content for part in heading.children) for heading in headings)
    return {re.sub(r"[^\w -]", "", text.lower()).replace(" ", "-") for text in texts}


def broken_links(page):
    for part in (part for token in tokens_of(page) for part in token.children or ()):
        link = part.attrs.get("href") or part.attrs.get("src")
        if link and not (url := urlsplit(link)).scheme:
            target = page.parent / unquote(url.path) if url.path else page
            if not target.exists() or (url.fragment and url.fragment not in anchors_of(target)):
                yield link


def test_a_missing_page_picture_or_heading_is_found(tmp_path):
    (page := tmp_path / "a.md").write_text(
        "# The task's `date`\n\n[a](#the-tasks-date) [b](a.md#gone) ![c](c.png) `[d](d.md)`\n\n"
        "| Page |\n|---|\n| [e](e.md) [f](https://example.com/f) |\n"
    )
    assert list(broken_links(page)) == ["a.md#gone", "c.png", "e.md"]


def test_every_link_between_the_pages_leads_somewhere():
    assert len(PAGES) > 20
    assert [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in broken_links(page)] == []


def test_the_readme_s_index_lists_every_page():
    index = (ROOT / "README.md").read_text().partition("\n## Docs\n")[2]
    names = [page.relative_to(ROOT).as_posix() for page in PAGES if page != ROOT / "README.md"]
    assert [name for name in names if f"]({name})" not in index] == []
