// The columns of a table of runs or groups.
import type { JSX } from "preact";
import { isGroup } from "../../api/run";
import type { Summary } from "../../api/types";
import { ABSENT, count, percent, plural } from "../../format";
import { Damage } from "../../parts/Damage";
import { Hosts } from "../../parts/Hosts";
import { Pin } from "../../parts/Pin";
import { Flags, Liveness, STATUS_WORDS, StatusBadge } from "../../parts/status";
import { StatusBar, StatusCounts } from "../../parts/StatusBar";
import type { Column } from "../../parts/Table";
import { Age, Name, Tags } from "../../parts/text";
import { episodeLink, groupLink, runLink } from "../../route";
import { endsMidEpisode, latestWord } from "../summary/words";

/** A group of one goes by its run. */
function identity(row: Summary): JSX.Element {
  const wide = isGroup(row) && row.runs > 1;
  const id = isGroup(row) && !wide ? row.newest_run : row.id;
  return (
    <div class="stack">
      <div class="chips">
        <a class="row-link" href={wide ? groupLink(id) : runLink(id)}>
          <Name text={row.name || id} />
        </a>
        {wide && <span class="run-count">{plural(row.runs, "run")}</span>}
        <Tags tags={row.tags} most={3} />
      </div>
      {row.name && (
        <code class="muted">
          <Name text={id} />
        </code>
      )}
      <Hosts of={row} most={3} />
      <Pin of={row} />
      <Damage of={row} />
    </div>
  );
}

/** Within its group a run goes by its id, since they all have one name. */
function member(run: Summary): JSX.Element {
  return (
    <div class="stack">
      <a class="row-link" href={runLink(run.id)}>
        <code>
          <Name text={run.id} />
        </code>
      </a>
      <Hosts of={run} most={1} />
      <Tags tags={run.tags} most={3} />
      <Pin of={run} />
      <Damage of={run} />
    </div>
  );
}

function health(run: Summary): JSX.Element {
  return (
    <div class="stack">
      <StatusBadge status={run.worst_status} />
      {run.status !== run.worst_status && !endsMidEpisode(run) && (
        <small class="muted">
          {STATUS_WORDS[run.status]} {latestWord(run)}
        </small>
      )}
    </div>
  );
}

function findings({ first_failure: first, seen_flags }: Summary): JSX.Element {
  if (seen_flags.length === 0) return <span class="muted">{ABSENT}</span>;
  return (
    <div class="stack">
      {first && (
        <a
          class="problem"
          href={episodeLink(first.run, first.world, first.episode)}
          title={first.problem}
        >
          {first.problem}
        </a>
      )}
      <Flags names={seen_flags} />
    </div>
  );
}

function worlds(run: Summary): JSX.Element {
  if (endsMidEpisode(run)) return <span class="muted">{count(run.worlds)}</span>;
  return (
    <div class="stack">
      <StatusCounts counts={run.world_counts} />
      {run.worlds > 1 && <StatusBar counts={run.world_counts} />}
    </div>
  );
}

function episodes({ episodes: ended, episode_counts: { INVALID: failed } }: Summary): JSX.Element {
  return (
    <>
      {count(ended)}
      {failed > 0 && ended > 1 && <div class="detail">{percent(failed / ended)} failed</div>}
    </>
  );
}

const SHARED: Column<Summary>[] = [
  { title: "Liveness", cell: (run) => <Liveness state={run.state} /> },
  { title: "Health", hint: "The worst status in any episode", cell: health },
  { title: "First failure and flags", class: "wide", cell: findings },
  { title: "Worlds", class: "minor", hint: "By their latest status", cell: worlds },
  { title: "Episodes", class: "number minor", hint: "Ended", cell: episodes },
  { title: "Opened", class: "number muted", cell: (run) => <Age at={run.opened_at} /> },
];

export const LIST_COLUMNS = [{ title: "Run", class: "run-name", cell: identity }, ...SHARED];
export const MEMBER_COLUMNS = [{ title: "Run", class: "run-name", cell: member }, ...SHARED];
