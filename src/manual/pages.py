"""Reads the manual's Markdown, for the command line and the dashboard alike.

It knows only what the manual uses: headings, paragraphs, lists, tables and fenced code, with code,
emphasis and links inside them. Pictures are left out.
"""

import os
import re
import textwrap
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
INDEX = ROOT / "docs/README.md"

_BLOCK = re.compile(
    r"""^[ ]*```\w*\n (?P<code>(?:.*\n)*?) [ ]*```$
    | ^(?P<hashes>\#+)[ ] (?P<heading>.+)
    | (?P<table>(?:^\|.*\n)+)
    | ^(?P<marker>[ ]*(?:-|\d+\.)[ ])?
      (?P<prose>.*\S.* (?:\n (?![ ]*(?:-[ ]|\d+\.[ ]|```|\||$)) .*)*)
    """,
    re.MULTILINE | re.VERBOSE,
)
_SPAN = re.compile(
    r"""`(?P<code>[^`]+)`
    | (?P<picture>!)? \[(?P<label>[^][]+)\] \((?P<target>[^)\s]+)\)
    | <(?P<url>https?://[^>]+)>
    | (?<![\w*]) (?P<stars>\*\*?) (?P<strong>[^*\s][^*]*?) (?<!\s)(?P=stars) (?![\w*])
    """,
    re.VERBOSE,
)


@dataclass
class Span:
    text: str
    style: str | None = None
    """`code` or `strong`."""
    topic: str | None = None
    """The page that it links to."""
    anchor: str | None = None


@dataclass
class Block:
    kind: str
    """`heading`, `paragraph`, `item`, `code` or `table`."""
    spans: list[Span] = field(default_factory=list)
    marker: str | None = None
    """A heading's hashes, or an item's dash or number after its indent."""
    anchor: str | None = None
    rows: list[list[list[Span]]] | None = None
    """A table's, with its head first."""


def paths() -> list[Path]:
    return sorted([*ROOT.glob("docs/**/*.md"), *ROOT.glob("proto/*.md")])


def topic_of(path: Path) -> str:
    """The name by which `simhealth help` and the dashboard know a page."""
    if path == INDEX:
        return "manual"
    if path.name == "README.md":
        return path.parent.name
    return path.stem


def plain(spans: list[Span]) -> str:
    return "".join(span.text for span in spans)


def _link(label: str, target: str, page: Path) -> list[Span]:
    spans = _spans(label, page)
    if "://" in target:
        return [*spans, Span(f" ({target})")]
    file, _, anchor = target.partition("#")
    path = (page.parent / file).resolve() if file else page
    if path.suffix == ".md" and path.parent != ROOT:
        return [Span(span.text, span.style, topic_of(path), anchor or None) for span in spans]
    # Any other file is not embedded, so the reader is told where it is.
    place = os.path.relpath(path, ROOT)
    if place in label:
        return spans
    return [*spans, Span(f" ({place} in the source)")]


def _spans(text: str, page: Path) -> list[Span]:
    text = " ".join(text.split())
    spans, done = [], 0
    for found in _SPAN.finditer(text):
        spans.append(Span(text[done : found.start()]))
        done = found.end()
        if found["code"]:
            spans.append(Span(found["code"], "code"))
        elif found["url"]:
            spans.append(Span(found["url"]))
        elif found["strong"]:
            for inner in _spans(found["strong"], page):
                spans.append(Span(inner.text, inner.style or "strong", inner.topic, inner.anchor))
        elif not found["picture"]:
            spans += _link(found["label"], found["target"], page)
    return [span for span in (*spans, Span(text[done:])) if span.text]


def _table(text: str, page: Path) -> Block:
    lines = text.splitlines()
    del lines[1:2]  # the rule under the head
    rows = [re.split(r"(?<!\\)\|", line.rstrip())[1:-1] for line in lines]
    cells = [[_spans(cell.replace("\\|", "|"), page) for cell in row] for row in rows]
    return Block("table", rows=cells)


def read(page: Path) -> list[Block]:
    blocks = []
    for found in _BLOCK.finditer(page.read_text(encoding="utf-8")):
        if found["code"] is not None:
            blocks.append(Block("code", [Span(textwrap.dedent(found["code"]).rstrip())]))
        elif found["heading"]:
            spans = _spans(found["heading"], page)
            # As GitHub makes them, so that one link serves in both places.
            anchor = re.sub(r"[^\w -]", "", plain(spans).lower()).replace(" ", "-")
            blocks.append(Block("heading", spans, found["hashes"], anchor))
        elif found["table"]:
            blocks.append(_table(found["table"], page))
        elif spans := _spans(found["prose"], page):
            blocks.append(Block("item" if found["marker"] else "paragraph", spans, found["marker"]))
    return blocks
