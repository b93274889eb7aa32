"""Usage: embed_pages.py OUTPUT DEPFILE

Writes the manual as JSON for the dashboard or, if OUTPUT ends in .c, as the table of manual.h.
"""

import json
import sys
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

import pages
from pages import Block, Span

Manual = dict[str, list[Block]]
# The members of a struct manual_line.
Line = tuple[str, str, str]

BLANK: Line = ("MANUAL_CODE", "", "")


def as_json(manual: Manual) -> str:
    def members(pairs: list[tuple[str, object]]) -> dict[str, object]:
        return {key: value for key, value in pairs if value is not None}

    return json.dumps(
        {
            topic: [asdict(block, dict_factory=members) for block in blocks]
            for topic, blocks in manual.items()
        }
    )


def words(spans: list[Span]) -> str:
    return "".join(f"`{span.text}`" if span.style == "code" else span.text for span in spans)


def table_lines(rows: list[list[list[Span]]]) -> Iterator[Line]:
    """Cells hold sentences, which no terminal is wide enough for, so a row becomes an item."""
    titles = [words(cell) for cell in rows[0]]
    for row in rows[1:]:
        for column, (title, cell) in enumerate(zip(titles, row, strict=False)):
            text = words(cell)
            if title and (column > 0 or len(titles) > 2):
                text = f"{title}: {text}"
            elif len(cell) == 1 and cell[0].topic not in (None, cell[0].text):  # as in an index
                text = f"{text} (simhealth help {cell[0].topic})"
            if cell:
                yield "MANUAL_PROSE", "    " if column else "- ", text


def lines_of(blocks: list[Block]) -> Iterator[Line]:
    for index, block in enumerate(blocks):
        if index > 0 and not (block.kind == blocks[index - 1].kind == "item"):
            yield BLANK
        if block.rows:
            yield from table_lines(block.rows)
        elif block.kind == "code":
            for line in pages.plain(block.spans).splitlines():
                yield "MANUAL_CODE", "    ", line
        elif block.kind == "heading":
            yield "MANUAL_HEADING", "", pages.plain(block.spans)
        else:
            yield "MANUAL_PROSE", block.marker or "", words(block.spans)


def linked_topics(blocks: list[Block]) -> list[str]:
    spans = []
    for block in blocks:
        spans += block.spans
        spans += [span for row in block.rows or () for cell in row for span in cell]
    return list(dict.fromkeys(span.topic for span in spans if span.topic))


def literal(text: str) -> str:
    return json.dumps(text, ensure_ascii=False).replace("?", "\\?")


def as_c(manual: Manual) -> str:
    out = ['#include "manual/manual.h"', "const struct manual_page manual_pages[] = {"]
    for topic, blocks in manual.items():
        out.append(f"{{{literal(topic)}, (const struct manual_line[]){{")
        for kind, lead, text in lines_of(blocks):
            out.append(f"{{{kind}, {literal(lead)}, {literal(text)}}},")
        links = "".join(f"{literal(link)}, " for link in linked_topics(blocks) if link != topic)
        out.append(f"{{0}}}}, (const char *const[]){{{links}0}}}},")
    return "\n".join([*out, "{0}};", ""])


def main(output: str, depfile: str) -> None:
    paths = pages.paths()
    manual = {pages.topic_of(path): pages.read(path) for path in paths}
    write = as_c if output.endswith(".c") else as_json
    Path(output).write_text(write(manual), encoding="utf-8")
    # A folder changes when a page is added to it.
    inputs = sorted({*paths, *(path.parent for path in paths)})
    escaped = (str(path).replace(" ", "\\ ") for path in inputs)
    Path(depfile).write_text(f"{output}: {' '.join(escaped)}\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
