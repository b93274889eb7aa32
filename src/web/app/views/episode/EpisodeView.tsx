import type { JSX } from "preact";
import { usePart, useRun } from "../../api/run";
import type { Incident, Run, Timeline, World } from "../../api/types";
import { figure, length, percent, plural, seconds } from "../../format";
import { Found } from "../../parts/Found";
import { Card, Empty, Facts, Loaded, type Fact } from "../../parts/layout";
import { Missing } from "../../parts/Missing";
import { Flags, StatusBadge } from "../../parts/status";
import { Name, Pair } from "../../parts/text";
import { route } from "../../route";
import { useTitle } from "../../shell/title";
import { latestWord } from "../summary/words";
import { LastFailure, PreviousEpisode } from "./callouts";
import { Contacts } from "./Contacts";
import { EpisodeHeading } from "./EpisodeHeading";
import { Evidence } from "./Evidence";
import { Fits } from "./Fits";
import { Clocks, FlaggedPairs } from "./pairs";
import { SeenFlags } from "./SeenFlags";

function totals(run: Run, world: World): Fact[] {
  const when = world.ended_at ? "at the end" : latestWord(run);
  const peak = world.peak && (
    <>
      <Pair of={world.peak} /> at {seconds(world.peak.t_s)}
    </>
  );
  const share = world.warned_checks / world.frames;
  const warned = share > 0 ? `, of which ${percent(share)} warned` : "";
  return [
    [`Status ${when}`, <StatusBadge status={world.status} />, <Flags names={world.flags} />],
    ["Peak depth", length(world.peak_penetration_m), peak],
    [`Depth ${when}`, length(world.max_penetration_m)],
    ["Simulated time", seconds(world.t_s), `${plural(world.frames, "check")}${warned}`],
  ];
}

function Outcome({ world }: { world: World }): JSX.Element | null {
  const values = Object.entries(world.outcome);
  if (values.length === 0) return null;
  return (
    <Card title="Outcome">
      <dl class="facts-list">
        {values.map(([name, value]) => (
          <div key={name}>
            <dt>
              <Name text={name} />
            </dt>
            <dd title={String(value)}>{figure(value)}</dd>
          </div>
        ))}
      </dl>
    </Card>
  );
}

function Judged({ run, world }: { run: Run; world: World }): JSX.Element {
  const { episode, failure } = world;
  const base = `worlds/${world.world}`;
  const timeline = usePart<Timeline>(run, `${base}/timeline`, { episode });
  const incident = usePart<Incident>(run, failure && `${base}/incident`, { episode });
  return (
    <>
      <Evidence run={run} world={world} timeline={timeline} incident={incident} />
      {world.fits.length > 0 && <Fits fits={world.fits} />}
      <Facts look="tiles" facts={totals(run, world)} />
      <Outcome world={world} />
      <SeenFlags world={world} startS={timeline.data?.points[0]?.t_s ?? 0} />
      {failure && <Contacts incident={incident} failure={failure} />}
      <div class="columns">
        <Clocks world={world} />
        <FlaggedPairs world={world} />
      </div>
    </>
  );
}

interface Place {
  world: number;
  /** Without it, the view follows the world from one episode to the next. */
  episode?: number;
}

function EpisodePage({ run, world, episode }: Place & { run: Run }): JSX.Element {
  const latest = usePart<World>(run, `worlds/${world}`);
  // Only an episode that is asked for by number comes with its clips.
  const wanted = episode ?? latest.data?.episode;
  const numbered = usePart<World>(run, wanted === undefined ? null : `worlds/${world}`, {
    episode: wanted,
  });
  const awaitsLatest = wanted === latest.data?.episode && numbered.data?.episode !== wanted;
  const shown = wanted === undefined || awaitsLatest ? latest : numbered;
  useTitle(`World ${world} · ${run.name || run.id}`);

  if (shown.refusal?.status === 404)
    return <Missing message={shown.refusal.message} run={run.id} />;
  return (
    <Loaded from={shown}>
      {(data) => (
        <>
          <EpisodeHeading
            run={run}
            world={data}
            latestEpisode={latest.data?.episode ?? data.episode}
            following={episode === undefined}
          />
          {!data.failure && run.first_failure && latest.data && (
            <LastFailure run={run} latest={latest.data} />
          )}
          {data.frames > 0 ? (
            <Judged run={run} world={data} />
          ) : (
            <>
              {data.episode > 0 && <PreviousEpisode run={run} world={data} />}
              <div class="card">
                <Empty>This episode has had no frames, so nothing is known of its health.</Empty>
              </div>
              <Outcome world={data} />
            </>
          )}
        </>
      )}
    </Loaded>
  );
}

export function EpisodeView({ idOrName, ...place }: Place & { idOrName: string }): JSX.Element {
  // The player stays on an episode by naming it in the query, which does not reload the view.
  const pinned = /^\d+$/.exec(route.value.query.get("episode") ?? "");
  const episode = place.episode ?? (pinned ? Number(pinned[0]) : undefined);
  return (
    <Found from={useRun(idOrName)}>
      {(run) => <EpisodePage key={run.id} run={run} world={place.world} episode={episode} />}
    </Found>
  );
}
