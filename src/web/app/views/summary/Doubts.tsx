// Flags that put the physics in doubt without failing it, each with its first episode's words.
import type { JSX } from "preact";
import { usePart } from "../../api/run";
import type { Episode, Page, Summary } from "../../api/types";
import { plural } from "../../format";
import { Flag, FLAGS, flagStatus } from "../../parts/status";
import { episodeLink } from "../../route";
import { Point } from "./Point";
import { placeWords } from "./words";

/** The warnings that a World's `problem` does not speak of. */
const ROUTINE = ["PEN_WARN", "START_PEN", "FAST_CONTACT", "DATA_GAP", "FIT_WARN"];

export function doubtfulFlags(of: Summary): string[] {
  return of.seen_flags.filter(
    (flag) =>
      flagStatus(flag) === "DEGRADED" &&
      !ROUTINE.includes(flag) &&
      flag !== of.first_failure?.failure.flag,
  );
}

export function Doubt({ of, flag }: { of: Summary; flag: string }): JSX.Element {
  const params = { flag, limit: 1 };
  const ended = usePart<Page<"episodes", Episode>>(of, "episodes", params).data?.episodes;
  const openPart = ended?.length === 0 ? "open_episodes" : null;
  const open = usePart<Page<"episodes", Episode>>(of, openPart, params).data?.episodes;
  const first = ended?.[0] ?? open?.[0];
  const many = `In ${plural(of.flag_counts[flag] ?? 0, "episode")}`;
  return (
    <Point
      label={<Flag name={flag} />}
      status="DEGRADED"
      detail={first ? `${many}, first ${placeWords(of, first)}` : many}
      link={first && [episodeLink(first.run, first.world, first.episode), "See what to try"]}
    >
      {sentence(flag, first)}
    </Point>
  );
}

/** A failed episode's `problem` is about its failure, and not about this flag. */
function sentence(flag: string, episode: Episode | undefined): string | undefined {
  const seen = episode?.seen[flag];
  const own = seen?.unit || episode?.failure ? seen?.detail : episode?.problem;
  return own ?? FLAGS[flag]?.meaning;
}
