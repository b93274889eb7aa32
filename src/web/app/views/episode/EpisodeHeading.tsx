import type { JSX } from "preact";
import { usePart, useWiderGroup } from "../../api/run";
import type { EpisodePage, Run, World } from "../../api/types";
import { wallTime } from "../../format";
import { Crumbs, groupCrumbs } from "../../parts/Crumbs";
import { Liveness, StatusBadge } from "../../parts/status";
import { episodeLink, runLink } from "../../route";

const ENDINGS = {
  reset: "Ended by a reset",
  rewind: "Ended when time went back",
  close: "Ended with its run",
};

interface Props {
  run: Run;
  world: World;
  latestEpisode: number;
  following: boolean;
}

/** The nearest episodes before and after this one that are kept, once that is known. */
function useNeighbours({
  run,
  world,
  latestEpisode,
}: Omit<Props, "following">): (number | undefined)[] {
  const { id, episode } = world;
  const list = { world: world.world, cursor: id, limit: 2 };
  const before = usePart<EpisodePage>(run, episode > 0 ? "episodes" : null, {
    ...list,
    order: "newest",
  });
  const after = usePart<EpisodePage>(run, episode < latestEpisode ? "episodes" : null, list);
  const numbers = (page: typeof before): number[] =>
    page.outdated ? [] : (page.data?.episodes.map((each) => each.episode) ?? []);
  // The world's current episode is in no list until it ends.
  const later = after.data && !after.outdated ? [...numbers(after), latestEpisode] : [];
  return [numbers(before).find((each) => each < episode), later.find((each) => each > episode)];
}

export function EpisodeHeading({ run, world, latestEpisode, following }: Props): JSX.Element {
  const group = useWiderGroup(run);
  const { episode, ended_by, ended_at } = world;
  const [previous, next] = useNeighbours({ run, world, latestEpisode });
  const link = (to?: number): string => episodeLink(run.id, world.world, to);
  const step = (to: number | undefined, key: string, text: string): JSX.Element =>
    to !== undefined ? (
      <a class="button" href={link(to)} aria-keyshortcuts={key}>
        {text}
      </a>
    ) : (
      <span class="button" aria-disabled="true">
        {text}
      </span>
    );
  return (
    <header class="heading">
      <Crumbs above={[...groupCrumbs(group), [(!group && run.name) || run.id, runLink(run.id)]]} />
      <div class="title">
        <h1>
          World {world.world}, episode {episode}
        </h1>
        <StatusBadge status={world.worst_status} />
        {!ended_by && <Liveness state={run.state} />}
        {latestEpisode > 0 && (
          <nav class="steps" aria-label="Episodes">
            {step(previous, "[", "‹ Previous")}
            {step(next, "]", "Next ›")}
          </nav>
        )}
      </div>
      <div class="about">
        {ended_by && ended_at && (
          <span>
            {ENDINGS[ended_by]}, {wallTime(ended_at)}
          </span>
        )}
        {world.frozen && <span>Frozen at its failure</span>}
        {run.state !== "closed" && (
          <a href={link(following ? episode : undefined)}>
            {following ? "Stay on this episode" : "Follow this world"}
          </a>
        )}
      </div>
    </header>
  );
}
