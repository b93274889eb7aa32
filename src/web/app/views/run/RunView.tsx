import type { JSX } from "preact";
import type { Run } from "../../api/types";
import { count, percent, roughCount, seconds, wallTime } from "../../format";
import { Facts, type Fact } from "../../parts/layout";
import { Flag, Liveness, StatusBadge } from "../../parts/status";
import { StatusCounts } from "../../parts/StatusBar";
import { Age, Name, Tags } from "../../parts/text";
import { WithRun } from "../../parts/WithRun";
import { episodeLink, runsLink } from "../../route";
import { useTitle } from "../../shell/title";
import { FailedEpisodes } from "./FailedEpisodes";
import { PolicyCard } from "./PolicyCard";
import { Trend } from "./Trend";
import { latestWord } from "./words";
import { Worlds } from "./Worlds";
import { WorstPairs } from "./WorstPairs";

/** Up to this many worlds, the grid shares a row with the trend. */
const HALF_WIDTH_WORLDS = 1024;

function Heading({ run }: { run: Run }): JSX.Element {
  return (
    <header class="heading">
      <nav class="crumbs" aria-label="Breadcrumb">
        <a href={runsLink()} aria-keyshortcuts="u">
          Runs
        </a>
        <code>
          <Name text={run.id} />
        </code>
      </nav>
      <div class="title">
        <h1>
          <Name text={run.name || run.id} />
        </h1>
        <StatusBadge status={run.worst_status} />
        <Liveness state={run.state} />
      </div>
      <div class="about">
        {run.engine && <Name text={run.engine} />}
        <span>Opened {wallTime(run.opened_at)}</span>
        {run.closed_at !== null && <span>Closed {wallTime(run.closed_at)}</span>}
        {run.closed_at === null && run.state !== "live" && (
          <span>
            Last heard <Age at={run.active_at} />
          </span>
        )}
        {run.name && <a href={runsLink({ name: run.name })}>Runs of this name</a>}
        <Tags tags={run.tags} />
      </div>
    </header>
  );
}

function FirstFailure({ run }: { run: Run }): JSX.Element | null {
  if (!run.first_failure) return null;
  const { world, episode, failure, problem } = run.first_failure;
  return (
    <a class="callout" href={episodeLink(run.id, world, episode)}>
      <span class="muted">
        First failure: world {world}, episode {episode}, at {seconds(failure.t_s)}
      </span>
      <span class="sentence">{problem}</span>
      <span class="go">Open the episode ›</span>
    </a>
  );
}

function totals(run: Run): Fact[] {
  const flags = Object.entries(run.flag_counts).map(([name, many]) => (
    <span key={name}>
      <Flag name={name} /> {count(many)}
    </span>
  ));
  const failed = run.episode_counts.INVALID;
  const step = run.dt_s === null ? "" : `, a check every ${seconds(run.dt_s)}`;
  return [
    [`Worlds ${latestWord(run)}`, count(run.worlds), <StatusCounts counts={run.world_counts} />],
    [
      "Ended episodes",
      <>
        {count(run.episodes)}
        {failed > 0 && <small> {percent(failed / run.episodes)} failed</small>}
      </>,
      <StatusCounts counts={run.episode_counts} />,
    ],
    ["Frames", roughCount(run.frames), `${roughCount(run.contacts)} contacts${step}`],
    [
      "Episodes that saw each flag",
      flags.length > 0 ? <span class="counts">{flags}</span> : run.frames > 0 ? "None" : "No data",
    ],
  ];
}

function RunPage({ run }: { run: Run }): JSX.Element {
  useTitle(run.name || run.id);
  return (
    <>
      <Heading run={run} />
      <FirstFailure run={run} />
      <Facts look="tiles" facts={totals(run)} />
      <div class={run.worlds > HALF_WIDTH_WORLDS ? "rows" : "columns"}>
        <Worlds run={run} />
        <Trend run={run} />
      </div>
      <WorstPairs run={run} />
      <FailedEpisodes run={run} />
      <PolicyCard policy={run.policy} />
    </>
  );
}

export function RunView({ idOrName }: { idOrName: string }): JSX.Element {
  return <WithRun idOrName={idOrName}>{(run) => <RunPage key={run.id} run={run} />}</WithRun>;
}
