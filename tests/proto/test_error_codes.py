"""Holds the error codes in the specs and the docs to src/base/error_codes.h."""

import re

from support.daemon import ROOT

TABLE = (ROOT / "src/base/error_codes.h").read_text()
ROWS = re.findall(r'X\(\w+, "(\w+)", (\d+), (true|false)\)', TABLE)
STATUS = {name: int(status) for name, status, _ in ROWS}
RETRYABLE = {name for name, _, retryable in ROWS if retryable == "true"}
# The table gives this status to every code that HTTP has no better one for.
GENERAL_STATUS = 500


def table_rows(path: str, heading: str) -> list[list[str]]:
    """The cells of the first table under a heading, without its head."""
    section = (ROOT / path).read_text().split(f"\n## {heading}\n")[1]
    table = re.search(r"(^\|.*\n)+", section, re.MULTILINE)
    assert table, f"{path} has no table under {heading}"
    return [line.strip("|").split("|") for line in table[0].splitlines()[2:]]


def codes(cell: str) -> list[str]:
    return re.findall(r"`([a-z_]+)`", cell)


def test_every_row_of_the_table_is_read() -> None:
    assert len(STATUS) == len(re.findall(r"^ +X\(", TABLE, re.MULTILINE))


def test_the_wire_spec_lists_codes_that_exist_and_are_final() -> None:
    listed = {code for row in table_rows("proto/wire.md", "Errors") for code in codes(row[0])}
    assert listed <= STATUS.keys() - RETRYABLE
    for_senders = TABLE.split("/* A sender's messages */")[1].split("/*")[0]
    assert set(re.findall(r'"(\w+)"', for_senders)) <= listed


def test_the_wire_spec_lists_exactly_the_retryable_codes() -> None:
    sentence = re.search(r"Those codes are ([^.]*)", (ROOT / "proto/wire.md").read_text())
    assert sentence
    assert set(codes(sentence[1])) == RETRYABLE


def test_the_limits_in_operations_give_retryable_codes() -> None:
    rows = table_rows("docs/operating/operations.md", "Limits")
    listed = {code for row in rows for code in codes(row[-1])}
    assert listed
    assert listed <= RETRYABLE


def test_the_http_page_gives_each_code_its_status() -> None:
    rows = table_rows("docs/http.md", "Errors")
    listed = {code: int(status) for status, cell in rows for code in codes(cell)}
    assert listed == {
        code: status
        for code, status in STATUS.items()
        if status != GENERAL_STATUS or code in listed
    }


def test_the_openapi_file_gives_each_code_its_status() -> None:
    mentions = re.findall(r"\b([45]\d\d)\s+`([a-z_]+)`", (ROOT / "proto/openapi.yaml").read_text())
    assert mentions
    assert [(STATUS.get(code), code) for _, code in mentions] == [
        (int(status), code) for status, code in mentions
    ]
