// Flags that put the physics in doubt without failing it, each with its latest episode's words.
import type { JSX } from "preact";
import { isGroup, usePart } from "../../api/run";
import type { Episode, Page, Summary, World } from "../../api/types";
import { flagStatus } from "../../parts/status";
import { episodeLink } from "../../route";

/** The warnings that a World's `problem` does not speak of. */
const ROUTINE = ["PEN_WARN", "START_PEN", "FAST_CONTACT", "DATA_GAP", "FIT_WARN"];

function Doubt({ of, flag }: { of: Summary; flag: string }): JSX.Element | null {
  const ended = usePart<Page<"episodes", Episode>>(of, "episodes", {
    flag,
    order: "newest",
    limit: 1,
  }).data?.episodes;
  const looksAtWorlds = ended?.length === 0 && !isGroup(of);
  const open = usePart<Page<"worlds", World>>(of, looksAtWorlds ? "worlds" : null, {
    flag,
    limit: 1,
  }).data?.worlds[0];
  const shown = ended?.[0] ?? open;
  if (!shown?.problem) return null;
  const run = ended?.[0]?.run ?? of.id;
  return (
    <a class="callout DEGRADED" href={episodeLink(run, shown.world, shown.episode)}>
      <span class="muted">
        Latest {flag}: world {shown.world}, episode {shown.episode}
      </span>
      <span class="sentence">
        {shown.seen[flag]?.unit ? shown.seen[flag].detail : shown.problem}
      </span>
      <span class="go">See what to try ›</span>
    </a>
  );
}

export function Doubts({ of }: { of: Summary }): JSX.Element {
  const flags = of.seen_flags.filter(
    (flag) =>
      flagStatus(flag) === "DEGRADED" &&
      !ROUTINE.includes(flag) &&
      flag !== of.first_failure?.failure.flag,
  );
  return (
    <>
      {flags.map((flag) => (
        <Doubt key={flag} of={of} flag={flag} />
      ))}
    </>
  );
}
