// Links from this episode to another of its world that says more.
import type { JSX } from "preact";
import { usePart } from "../../api/run";
import type { EpisodePage, Run, World } from "../../api/types";
import { STATUS_WORDS } from "../../parts/status";
import { episodeLink } from "../../route";

/** Leads from an episode that did not fail to the same world's latest one that did. */
export function LastFailure({ run, latest }: { run: Run; latest: World }): JSX.Element | null {
  const { world } = latest;
  const params = { world, worst_status: "INVALID", order: "newest", limit: 1 };
  const page = usePart<EpisodePage>(run, "episodes", params).data;
  // The list has only the episodes that have ended.
  const last = latest.failure ? latest : page?.episodes[0];
  if (!last) return null;
  const lead =
    page?.sample && last !== latest
      ? "This world's latest kept failure is"
      : "This world last failed";
  return (
    <a class="callout" href={episodeLink(run.id, world, last.episode)}>
      <span class="muted">
        {lead} in episode {last.episode}
      </span>
      <span class="sentence">{last.problem}</span>
      <span class="go">Open that episode ›</span>
    </a>
  );
}

/** Leads from an episode with no frames to the one before, by which the grid shows its world. */
export function PreviousEpisode({ run, world }: { run: Run; world: World }): JSX.Element | null {
  const episode = world.episode - 1;
  const { data } = usePart<World>(run, `worlds/${world.world}`, { episode });
  // LastFailure already leads to one that failed.
  if (!data || data.failure) return null;
  return (
    <a class={`callout ${data.status}`} href={episodeLink(run.id, world.world, episode)}>
      <span class="muted">This world was reset after episode {episode}</span>
      <span class="sentence">That episode ended {STATUS_WORDS[data.status]}</span>
      <span class="go">Open that episode ›</span>
    </a>
  );
}
