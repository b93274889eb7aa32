import type { JSX } from "preact";
import { useWiderGroup } from "../../api/run";
import type { Run, World } from "../../api/types";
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

export function EpisodeHeading({ run, world, latestEpisode, following }: Props): JSX.Element {
  const group = useWiderGroup(run);
  const { episode, ended_by, ended_at } = world;
  const link = (to?: number): string => episodeLink(run.id, world.world, to);
  const step = (to: number, key: string, text: string): JSX.Element =>
    to >= 0 && to <= latestEpisode ? (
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
            {step(episode - 1, "[", "‹ Previous")}
            {step(episode + 1, "]", "Next ›")}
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
