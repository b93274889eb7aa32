"""Holds every list of flags that is not made from src/health/flag_table.h to that table."""

import json
import re
from collections.abc import Iterator

import pytest

from support.daemon import ROOT
from support.flag_table import FAILURE_ORDER, FLAGS, INVALID, REPORTABLE, Flag
from support.measure_table import BY_NAME, MEASURES

NAMES = [flag.name for flag in FLAGS]
RELEASED = [
    Flag("PEN_WARN", 0, "DEGRADED", "ONE_CHECK", False, 0),
    Flag("PEN_FAIL", 1, "INVALID", "UNTIL_RESET", False, 0),
    Flag("START_PEN", 2, "DEGRADED", "UNTIL_RESET", False, 0),
    Flag("FAST_CONTACT", 3, "DEGRADED", "ONE_CHECK", False, 0),
    Flag("TUNNEL", 4, "INVALID", "UNTIL_RESET", True, 0),
    Flag("DIVERGED", 5, "INVALID", "UNTIL_RESET", True, 0),
    Flag("OVERFLOW", 6, "DEGRADED", "UNTIL_RESET", True, 0),
    Flag("DATA_GAP", 7, "DEGRADED", "UNTIL_RESET", True, 0),
    Flag("FIT_WARN", 8, "DEGRADED", "ONE_CHECK", False, 0),
    Flag("FIT_FAIL", 9, "INVALID", "UNTIL_RESET", False, 0),
]


def listed(words: list[str], last: str) -> str:
    return f"{', '.join(words[:-1])} {last} {words[-1]}"


def public_bit(flag: Flag) -> str:
    if flag.number == 31:  # an enum's constants are ints
        return f"#define SIMHEALTH_{flag.name} (UINT32_C(1) << 31)"
    return f"SIMHEALTH_{flag.name} = 1 << {flag.number}"


def passages() -> Iterator[tuple[str, str]]:
    """Each file, with text that it must hold. Lines may break anywhere between words."""
    for flag in FLAGS:
        lasts = flag.lasts.lower().replace("_", " ")
        reportable = "yes" if flag.reportable else "no"
        yield "src/client/simhealth.h", public_bit(flag)
        yield "docs/rules.md", f"| `{flag.name}` | {flag.status} | {lasts} | {reportable} |"
    for row in MEASURES:
        threshold = f"{row.threshold:g}"
        if row.is_relative:
            threshold = f"`{row.key}` {threshold} of `size_m`"
        hold = f"`{row.hold_key}` {row.hold_s:g}" if row.hold_key else "none"
        yield "docs/rules.md", f"| `{row.name}` | {row.flag} | {threshold} | {hold} | {row.kind} |"
        yield "proto/policy.schema.json", f'"{row.key}": {{"$ref": "#/$defs/threshold"}}'
        if row.hold_key:
            yield "proto/policy.schema.json", f'"{row.hold_key}": {{"$ref": "#/$defs/hold"}}'
    yield "proto/message.schema.json", f'"measure": {{"enum": {json.dumps(list(BY_NAME))}}}'
    first, *rest = FAILURE_ORDER
    yield "docs/rules.md", f"{first} comes before {listed(rest, 'and')};"
    yield "proto/wire.md", f"**`flag`** ({listed([f'`{name}`' for name in REPORTABLE], 'or')})"
    numbers = ", ".join(f"{flag.name} {flag.number}" for flag in FLAGS)
    yield "proto/wire.md", f"Flags are numbered {numbers}."
    yield "proto/message.schema.json", f'"flag": {{"enum": {json.dumps(REPORTABLE)}}}'
    yield "proto/policy.schema.json", f'"enum": {json.dumps(NAMES)}'
    yield "proto/openapi.yaml", f"enum: [{', '.join(sorted(NAMES))}]"
    yield "deploy/prometheus/alerts.yml", f'flag=~"{"|".join(flag.name for flag in INVALID)}"'


def test_every_list_of_flags_agrees_with_the_table() -> None:
    missing = [
        f"{path} must have: {text}"
        for path, text in passages()
        if text not in " ".join((ROOT / path).read_text().split())
    ]
    if missing:
        pytest.fail("\n".join(missing), pytrace=False)


def test_the_docs_have_no_flag_that_the_table_lacks() -> None:
    rules = (ROOT / "docs/rules.md").read_text()
    assert re.findall(r"^\| `([A-Z_0-9]+)` \|", rules, re.MULTILINE) == NAMES


def test_measures_that_share_a_hold_key_share_its_default() -> None:
    assert len({(row.hold_key, row.hold_s) for row in MEASURES}) == len(
        {row.hold_key for row in MEASURES}
    )


def test_released_flags_stay_as_they_are() -> None:
    assert [flag._replace(precedence=0) for flag in FLAGS[: len(RELEASED)]] == RELEASED
    order = ["DIVERGED", "TUNNEL", "PEN_FAIL", "FIT_FAIL"]
    assert [name for name in FAILURE_ORDER if name in order] == order
