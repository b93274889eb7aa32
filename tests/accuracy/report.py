"""Prints the tables of docs/accuracy.md, and fails if a target is missed."""

import argparse
import statistics
import sys
from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import mujoco
from accuracy import experts, robots, shots, survey_report
from accuracy.generated import cures, score
from accuracy.judges import PROFILES

SCENES = Path(__file__).parents[1] / "scenes"
FAULTS = {
    "servo_press": "PEN_FAIL",
    "spawn_overlap": "START_PEN",
    "tunnel_no_contact": "TUNNEL",
    "hidden_autoreset": "DIVERGED",
    "arena_overflow": "OVERFLOW",
}
# Clear of CI's seeds, on which most of the sweep's thresholds were chosen.
FIRST_SHOT = 200_000
SOFT_FEET = {"parts": ["*_SHANK"], "warn_m": 0.02, "limit_m": 0.025, "reason": "rubber feet"}


def row(*cells) -> None:
    print("|", " | ".join(str(cell) for cell in cells), "|", flush=True)


def heading(*cells) -> None:
    print()
    row(*cells, *(f"`{profile}`" for profile in PROFILES))
    row(*["---"] * (len(cells) + len(PROFILES)))


# Each part prints its table, and yields what fell short.


def report_faults(_) -> Iterator[str]:
    heading("scene", "flag")
    for name, flag in FAULTS.items():
        worlds = robots.left_alone(SCENES / f"{name}.xml")
        caught = {profile: flag in worlds[profile]["seen_flags"] for profile in PROFILES}
        row(name, flag, *("caught" if caught[profile] else "missed" for profile in PROFILES))
        if not all(caught.values()):
            yield f"{name} did not raise {flag}"


def swept_a_return(outcome: shots.Outcome, profile: str) -> bool:
    """A reversed normal flags what gets past the middle, but the sweep should wait for the end."""
    return outcome.truth == "return" and bool(outcome.worlds[profile]["seen"]["TUNNEL"]["detail"])


def report_shots(options) -> Iterator[str]:
    totals, flagged = Counter(), Counter()
    for seed in range(FIRST_SHOT, FIRST_SHOT + options.shots):
        outcome = shots.shoot(seed)
        totals[outcome.truth] += 1
        for profile in filter(outcome.flagged, PROFILES):
            flagged[outcome.truth, profile] += 1
            if outcome.truth in ("bounce", "miss") or swept_a_return(outcome, profile):
                cause = outcome.worlds[profile]["seen"]["TUNNEL"]["detail"] or "reversed normal"
                yield f"shot {seed}, a {outcome.truth}, raised TUNNEL under {profile}: {cause}"
    heading("TUNNEL on a shot that", "shots")
    for truth, meaning in shots.TRUTHS.items():
        row(meaning, totals[truth], *(flagged[truth, profile] for profile in PROFILES))
    for profile in PROFILES:
        if flagged["crossing", profile] < 0.99 * totals["crossing"]:
            yield f"{profile} caught under 99% of the crossings"


def report_generated(options) -> Iterator[str]:
    print()
    row("flag", "faulty", "caught", "healthy", "flagged", "unclear", "flagged")
    row(*["---"] * 7)
    for flag in options.flags:
        result = score.held_out(flag, options.cases)
        groups = (result.faulty, result.healthy, result.unclear)
        counts = [(len(group), sum(each.flagged for each in group)) for group in groups]
        row(f"`{flag}`", *(count for pair in counts for count in pair))
        if len(result.missed) > 0.05 * len(result.faulty):
            yield f"{flag} caught under 95%, and missed {result.missed}"
        if len(result.false_alarms) >= 0.01 * len(result.healthy):
            yield f"{flag} was raised in 1% or more of healthy cases: {result.false_alarms}"


def cure_row(name: str, numerical: list[cures.Cure], others: list[cures.Cure]) -> None:
    checks = [each.checks for each in numerical]
    row(
        name,
        len(numerical),
        sum(each.is_cured for each in numerical),
        sum(each.status == "cured" and each.truth == "faulty" for each in numerical),
        f"{statistics.median(checks):.0f}" if checks else "-",
        f"{max(checks):.0f}" if checks else "-",
        len(others),
        sum(each.is_named for each in others),
    )


def report_cures(options) -> Iterator[str]:
    print()
    row(
        *("flag", "numerical faults", "cured", "called cured, still faulty"),
        *("median CPU (checks)", "most", "faults of the program", "named"),
    )
    row(*["---"] * 8)
    numerical, others = [], []
    for flag in options.flags:
        tried = cures.try_cases(flag, cures.FIRST_HELD_OUT_SEED, options.cures)
        own = [each for each in tried if cures.is_numerical(flag, each.kind)]
        rest = [each for each in tried if each not in own]
        cure_row(f"`{flag}`", own, rest)
        numerical += own
        others += rest
    cure_row("all", numerical, others)
    print()
    missed = [each for each in numerical if not each.is_cured]
    for each in missed:
        print(f"- {each}")
    if len(missed) > 0.1 * len(numerical):
        yield "fix cured under 90% of the numerical faults"
    if numerical and statistics.median(each.checks for each in numerical) >= 200:
        yield "the median fix took the CPU time of 200 checks or more"
    for each in others:
        if not each.is_named:
            yield f"fix did not name a fault of the program: {each}"


def report_healthy(name: str, episodes: Iterable[dict[str, dict]]) -> Iterator[str]:
    episodes = list(episodes)
    failures = {
        p: [worlds[p]["failure"] and worlds[p]["problem"] for worlds in episodes] for p in PROFILES
    }
    deepest_m = max(worlds["training"]["peak_penetration_m"] for worlds in episodes)
    counts = (sum(problem is not None for problem in failures[p]) for p in PROFILES)
    row(name, len(episodes), f"{deepest_m * 1000:.0f} mm", *counts)
    for seed, problem in enumerate(failures["training"]):
        if problem:
            yield f"{name}, seed {seed}, under training: {problem}"


def report_gymnasium(options) -> Iterator[str]:
    heading("INVALID under random actions", "episodes", "deepest")
    for name in robots.ENVIRONMENTS:
        yield from report_healthy(name, robots.random_episodes(name, options.episodes))


def report_falls(options) -> Iterator[str]:
    heading("INVALID in falls", "episodes", "deepest")
    for name in robots.BIPEDS:
        try:
            yield from report_healthy(name, robots.falls(name, options.falls))
        except robots.Unavailable as error:
            yield f"not run: {error}"


def report_experts(options) -> Iterator[str]:
    episodes = experts.play(options.expert_seed, options.expert_steps)
    invalid = [episode for episode in episodes if episode["worst_status"] == "INVALID"]
    print()
    row("Meta-World's experts", "episodes", "succeeded", "INVALID under `training`")
    row(*["---"] * 4)
    row("all tasks", len(episodes), sum(each["succeeded"] for each in episodes), len(invalid))
    print()
    for episode in invalid:
        deepest_mm = episode["peak_penetration_m"] * 1000
        print(f"- {episode['task']}, {deepest_mm:.0f} mm at its deepest: {episode['problem']}")
    if len(invalid) > 0.05 * len(episodes):
        yield "over 5% of Meta-World's expert episodes are INVALID under training"


def verdict(world: dict) -> str:
    return " ".join([world["worst_status"], *world["seen_flags"]])


def report_anymal(_) -> Iterator[str]:
    try:
        scene = robots.menagerie_scene("anybotics_anymal_c")
    except robots.Unavailable as error:
        yield f"not run: {error}"
        return
    plain, allowed = robots.left_alone(scene), robots.left_alone(scene, overrides=[SOFT_FEET])
    heading("ANYmal C standing", "deepest")
    for name, worlds in (("as it is", plain), ("with an override for its feet", allowed)):
        deepest = f"{worlds['standard']['peak_penetration_m'] * 1000:.1f} mm"
        row(name, deepest, *(verdict(worlds[profile]) for profile in PROFILES))
    if verdict(plain["standard"]) != "OK" or verdict(allowed["precision"]) != "OK":
        yield "ANYmal C does not stand OK"
    if not {"PEN_FAIL", "START_PEN"} <= set(plain["precision"]["seen_flags"]):
        yield "precision accepts ANYmal C's feet without an override"


PARTS = {
    "faults": report_faults,
    "shots": report_shots,
    "generated": report_generated,
    "cures": report_cures,
    "gymnasium": report_gymnasium,
    "falls": report_falls,
    "anymal": report_anymal,
    "survey": survey_report.report_survey,
    "experts": report_experts,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="./dev accuracy", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=PARTS, default=PARTS)
    parser.add_argument("--shots", type=int, default=10000)
    parser.add_argument("--flags", nargs="+", choices=score.FLAGS, default=score.FLAGS)
    parser.add_argument("--cases", type=int, default=1000, help="generated for each flag")
    parser.add_argument("--cures", type=int, default=40, help="faulty cases to fix for each flag")
    parser.add_argument("--episodes", type=int, default=150, help="for each environment")
    parser.add_argument("--falls", type=int, default=20, help="for each robot")
    parser.add_argument("--expert-seed", type=int, default=experts.HELD_OUT_SEED)
    parser.add_argument("--expert-steps", type=int, default=0, help="to play even after success")
    suites = survey_report.ENVIRONMENTS
    parser.add_argument("--suites", nargs="+", choices=suites, default=suites)
    parser.add_argument("--survey", type=int, default=8, help="episodes of each surveyed model")
    options = parser.parse_args()
    print(f"MuJoCo {mujoco.mj_versionString()}")
    shortfalls = [shortfall for part in options.only for shortfall in PARTS[part](options)]
    print("", *shortfalls or ["Every target was met."], sep="\n")
    return 1 if shortfalls else 0


if __name__ == "__main__":
    sys.exit(main())
