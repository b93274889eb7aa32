"""`python -m simhealth`: runs a program with every MuJoCo step judged, and sums up."""

import argparse
import contextlib
import os
import shutil
import sys
import tempfile
from pathlib import Path

from . import _child, _tally
from ._client import Client, QueryError
from ._options import Options
from ._watch_all import settings_for, variables_for

# As for `simhealth check`. A program that fails keeps its own status.
_GATE_FAILED = 1
_LOOKUP_TIMEOUT_S = 2.0
_MAX_LOOKUPS = 256
_MAX_LINES = 5


def _tag(text: str) -> tuple[str, str]:
    key, equals, value = text.partition("=")
    if not key or not equals:
        raise argparse.ArgumentTypeError(f"expected KEY=VALUE, not {text!r}")
    return key, value


def _parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(
        prog="python -m simhealth",
        usage="%(prog)s [OPTIONS] (SCRIPT | -m MODULE) [ARGS]",
        description="Runs a program unchanged, and judges every MuJoCo step that it or its "
        "workers take. Failures are only recorded, so its results stay the same.",
        allow_abbrev=False,
    )
    add = parser.add_argument
    add("--name", help="of the runs; by default the script's or the module's")
    add("--profile", help="training (the default), standard or precision")
    add("--policy", metavar="FILE", type=Path, help="a JSON policy")
    add("--tag", metavar="K=V", type=_tag, action="append", default=[], help="may be repeated")
    add("--server", metavar="HOST:PORT", help="by default SIMHEALTH_SERVER, or 127.0.0.1:7450")
    add("--no-replay", action="store_true", help="attach no model and states to a failure")
    add(
        "--fail-on",
        choices=("invalid", "degraded"),
        help="exit with 1 if an episode was at least that bad, or if nothing was judged",
    )
    add("-m", dest="is_module", action="store_true", help="run a module, as python -m does")
    add("program", nargs=argparse.REMAINDER, help=argparse.SUPPRESS)
    return parser


def _interpreter() -> list[str]:
    """This Python, with the options that it was given before `-m simhealth`."""
    words = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1]
    *options, last = " \0".join(words).removesuffix("simhealth").removesuffix(" \0").split(" \0")
    # The m may have shared its dash with other options.
    shared = [last[:-1]] if last.endswith("m") and len(last) > 2 else []
    return [sys.executable, *options, *shared]


def _count(number: int, noun: str, plural: str = "s") -> str:
    return f"{number:,} {noun}{'' if number == 1 else plural}"


def _link(runs: list[str]) -> str | None:
    """The dashboard's page for the launch, if a daemon there knows one of its runs."""
    with contextlib.suppress(ValueError):
        client = Client(timeout_s=_LOOKUP_TIMEOUT_S)
        for run in runs[:_MAX_LOOKUPS]:
            try:
                found = client.run(run)
            except QueryError as error:
                if error.status == 404:  # A worker may have died before its run was stored.
                    continue
                return f"{client.url}/" if error.status in (401, 403) else None
            page = f"groups/{found['group']}" if "group" in found else f"runs/{run}"
            return f"{client.url}/#/{page}"
    return None


def _summary(name: str, totals: _tally.Totals) -> list[str]:
    if totals.frames:
        lines = [
            f"{name}: {_count(totals.episodes, 'episode')}, {totals.invalid_episodes:,} INVALID; "
            f"{_count(totals.frames, 'step')} judged in {_count(totals.processes, 'process', 'es')}"
        ]
    else:
        lines = [f"{name}: no MuJoCo step was judged"]
    if flagged := sorted(totals.flagged_episodes.items()):
        worst = "INVALID" if totals.invalid_episodes else "DEGRADED"
        lines.append(
            f"at worst {worst}; {totals.warned_frames / totals.frames:.1%} of steps warned"
        )
        lines.append("episodes by flag: " + ", ".join(f"{flag} {n:,}" for flag, n in flagged))
    findings = list(totals.findings.values())
    lines += [f"finding {text}" for text in findings[:_MAX_LINES]]
    if findings[_MAX_LINES:]:
        lines.append(f"the rest of the findings are stored: simhealth show {name}")
    codes = dict.fromkeys(text.partition(":")[0] for text in findings)
    if topics := [*sorted(totals.flagged_episodes), *codes]:
        lines.append(f"read more: simhealth help {' '.join(topics)}")
    if totals.unjudged:
        lines.append(f"{_count(totals.unjudged, 'step')} could not be judged")
    lines += list(dict.fromkeys(totals.told["fault"] + totals.told["message"]))[:_MAX_LINES]
    if link := _link(totals.told["run"]):
        if totals.invalid_episodes and (stored := link.rpartition("/")[2]):
            lines.append(f"try remedies: simhealth fix {stored}")
        lines.append(f"dashboard: {link}")
    return lines


def _why_gate_fails(level: str, totals: _tally.Totals) -> str | None:
    if totals.invalid_episodes:
        return "an episode was INVALID"
    if level == "degraded" and totals.flagged_episodes:
        return "an episode was DEGRADED"
    if not totals.frames:
        return "nothing was judged"
    if totals.unjudged or totals.told["fault"]:
        return "not every step was judged"
    return None


def _say(line: str) -> None:
    printable = "".join(c if c.isprintable() else ascii(c)[1:-1] for c in line)
    with contextlib.suppress(OSError):  # The reader may have gone, and the status still matters.
        os.write(2, f"simhealth: {printable}\n".encode())


def main() -> None:
    parser = _parser()
    given = parser.parse_args()
    program = given.program[1:] if given.program[:1] == ["--"] else given.program
    if not program:
        parser.error("give a script, or -m and a module")
    if sys.flags.ignore_environment or sys.flags.no_site:
        parser.error("the program cannot be watched under python's -E, -I or -S")
    name = given.name or (program[0] if given.is_module else Path(program[0]).absolute().stem)
    options = Options(name=name, profile=given.profile, policy=given.policy, tags=dict(given.tag))
    if given.server:
        options["server"] = given.server
    try:
        settings = settings_for(options, not given.no_replay)
    except (OSError, TypeError, ValueError) as error:
        parser.error(str(error))
    command = [*_interpreter(), "-m" if given.is_module else "--", *program]
    folder = tempfile.mkdtemp(prefix="simhealth-")
    try:
        variables = {**os.environ, **variables_for(settings), _tally.VARIABLE: folder}
        status = _child.run(command, variables)
        totals = _tally.add_up(folder)
    finally:
        shutil.rmtree(folder, ignore_errors=True)
    for line in _summary(name, totals):
        _say(line)
    if given.fail_on and (reason := _why_gate_fails(given.fail_on, totals)):
        _say(f"--fail-on {given.fail_on}: {reason}")
        status = status or _GATE_FAILED
    _child.exit_like(status)


if __name__ == "__main__":
    main()
