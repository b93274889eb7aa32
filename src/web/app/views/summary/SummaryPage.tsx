// The page of a run and the page of a group, which differ only in what they are made of.
import type { JSX } from "preact";
import { isGroup, usePart } from "../../api/run";
import type { Group, OutcomeReport, Summary } from "../../api/types";
import { count, percent, plural, roughCount, seconds, wallTime } from "../../format";
import { Crumbs, type Crumb } from "../../parts/Crumbs";
import { Facts, type Fact } from "../../parts/layout";
import { Damage } from "../../parts/Damage";
import { Hosts } from "../../parts/Hosts";
import { Pin } from "../../parts/Pin";
import { FlagLink, Liveness, StatusBadge } from "../../parts/status";
import { StatusCounts } from "../../parts/StatusBar";
import { Age, Name, Tags } from "../../parts/text";
import { runsLink } from "../../route";
import { useTitle } from "../../shell/title";
import { Causes } from "./Causes";
import { Episodes } from "./Episodes";
import { Outcomes } from "./Outcomes";
import { Overview } from "./Overview";
import { PolicyCard } from "./PolicyCard";
import { SampleNote } from "./SampleNote";
import { Trend } from "./Trend";
import { endsMidEpisode, latestWord } from "./words";

/** Up to this many worlds, the grid shares a row with the trend. */
const HALF_WIDTH_WORLDS = 1024;

/** Such as "16 runs: 15 live, 1 disconnected", so that one lost worker shows. */
function runStates({ runs, run_counts }: Group): string {
  const states = Object.entries(run_counts).filter(([, many]) => many > 0);
  const each = states.map(([state, many]) => `${count(many)} ${state}`).join(", ");
  return states.length > 1 ? `${plural(runs, "run")}: ${each}` : plural(runs, "run");
}

function Heading({ of, above }: { of: Summary; above: Crumb[] }): JSX.Element {
  return (
    <header class="heading">
      <Crumbs above={above} id={of.id} />
      <div class="title">
        <h1>
          <Name text={of.name || of.id} />
        </h1>
        <StatusBadge status={of.worst_status} />
        <Liveness state={of.state} />
      </div>
      <div class="about">
        {isGroup(of) && <span>{runStates(of)}</span>}
        <Hosts of={of} most={8} />
        {of.engine && <Name text={of.engine} />}
        {of.owner && <span>Owned by {of.owner}</span>}
        <span>Opened {wallTime(of.opened_at)}</span>
        {of.closed_at !== null && <span>Closed {wallTime(of.closed_at)}</span>}
        {of.closed_at === null && of.state !== "live" && (
          <span>
            Last heard <Age at={of.active_at} />
          </span>
        )}
        {of.name && <a href={runsLink({ name: of.name })}>Runs of this name</a>}
        <Tags tags={of.tags} />
      </div>
      <Pin of={of} />
      <SampleNote of={of} />
      <Damage of={of} />
    </header>
  );
}

function totals(of: Summary): Fact[] {
  const flags = Object.entries(of.flag_counts).map(([name, many]) => (
    <span key={name}>
      <FlagLink name={name} /> {count(many)}
    </span>
  ));
  const failed = of.episode_counts.INVALID;
  const step = of.dt_s === null ? "" : `, a check every ${seconds(of.dt_s)}`;
  return [
    endsMidEpisode(of)
      ? ["Worlds", count(of.worlds)]
      : [`Worlds ${latestWord(of)}`, count(of.worlds), <StatusCounts counts={of.world_counts} />],
    [
      "Ended episodes",
      <>
        {count(of.episodes)}
        {failed > 0 && <small> {percent(failed / of.episodes)} failed</small>}
      </>,
      <StatusCounts counts={of.episode_counts} />,
    ],
    ["Frames", roughCount(of.frames), `${roughCount(of.contacts)} contacts${step}`],
    [
      "Episodes that saw each flag",
      flags.length > 0 ? <span class="counts">{flags}</span> : of.frames > 0 ? "None" : "No data",
    ],
  ];
}

interface Props {
  of: Summary;
  above?: Crumb[];
  /** A run's grid, which goes beside the trend. */
  worlds?: JSX.Element;
  /** A group's runs. */
  members?: JSX.Element;
}

export function SummaryPage({ of, above = [], worlds, members }: Props): JSX.Element {
  useTitle(of.name || of.id);
  const report = usePart<OutcomeReport>(of, of.episodes > 0 ? "outcomes" : null);
  // A model that is only stepped, with no outcome and no second episode, has no policy to ask about.
  const hasOutcomes = report.refusal !== undefined || Boolean(report.data?.outcomes.length);
  const isTraining = of.episodes > of.worlds;
  // One closed run's only episodes are in the order of their worlds, which is no trend.
  const hasTrend = of.episodes > 1 && (isTraining || isGroup(of) || of.state !== "closed");
  const isFlagged = of.seen_flags.length > 0;
  return (
    <>
      <Heading of={of} above={above} />
      <Overview of={of} report={report.data} />
      <Facts look="tiles" facts={totals(of)} />
      {isFlagged && <Causes of={of} />}
      {(worlds !== undefined || hasTrend) && (
        <div class={worlds && hasTrend && of.worlds <= HALF_WIDTH_WORLDS ? "columns" : "rows"}>
          {worlds}
          {hasTrend && <Trend of={of} rise={report.data?.trend} />}
        </div>
      )}
      {isFlagged && <Episodes of={of} />}
      {(hasOutcomes || isTraining) && <Outcomes report={report} />}
      {members}
      <PolicyCard policy={of.policy} />
    </>
  );
}
