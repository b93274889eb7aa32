// A page of causes, whether of all runs, of a group or of one run.
import type { ComponentChildren, JSX } from "preact";
import type { Resource } from "../../api/resource";
import type { Cause, CausePage } from "../../api/types";
import { ABSENT, count, length, percent } from "../../format";
import { Paged } from "../../parts/Paged";
import { Flag } from "../../parts/status";
import { Table, type Column } from "../../parts/Table";
import { Pair } from "../../parts/text";
import { episodeLink } from "../../route";

function subject(cause: Cause): JSX.Element {
  const { example } = cause;
  const named = (
    <>
      <Flag name={cause.flag} failed={cause.failed_episodes > 0} />{" "}
      {cause.a === null ? <span class="muted">no part named</span> : <Pair of={cause} />}
    </>
  );
  if (!example) {
    return (
      <span class="cause">
        {named} <small class="muted">no example is kept</small>
      </span>
    );
  }
  return (
    <a class="row-link cause" href={episodeLink(example.run, example.world, example.episode)}>
      {named}
    </a>
  );
}

/** Only failures have a bar, so the longest is always what failed the most. */
function failures({ failed_episodes }: Cause, all: number): JSX.Element {
  if (failed_episodes === 0) return <span class="muted">{ABSENT}</span>;
  const share = failed_episodes / all;
  return (
    <span class="metered">
      <b>{count(failed_episodes)}</b>
      <span class="meter minor" style={{ "--share": share }} />
      <span class="muted minor">{percent(share)}</span>
    </span>
  );
}

function columns(page: CausePage): Column<Cause>[] {
  return [
    { title: "Cause", class: "wide", cell: subject },
    {
      title: "Failed",
      class: "number",
      hint: "Episodes that it failed, and their share of all the failures in this list",
      cell: (cause) => failures(cause, page.failed_episodes),
    },
    {
      title: "Episodes",
      class: "number",
      hint: "Episodes that saw it, whether or not they failed",
      cell: (cause) => count(cause.episodes),
    },
    { title: "Deepest", class: "number minor", cell: (cause) => length(cause.depth_m) },
  ];
}

export const RUNS_COLUMN: Column<Cause> = {
  title: "Runs",
  class: "number minor",
  cell: (cause) => count(cause.runs),
};

/** The same for both orders of a pair, which may differ from run to run. */
const causeKey = ({ flag, a, b }: Cause): string => JSON.stringify([flag, [a, b].sort()]);

interface Props {
  from: Resource<CausePage>;
  param: string;
  pageSize: number;
  empty: ComponentChildren;
  more: Column<Cause>[];
}

export function CauseList({ more, ...paging }: Props): JSX.Element {
  const warning = paging.from.data?.warning;
  return (
    <div class="causes">
      <Paged {...paging} rows={(page) => page.causes}>
        {(rows, page) => (
          <Table
            label="Causes"
            columns={[...columns(page), ...more]}
            rows={rows}
            rowKey={causeKey}
          />
        )}
      </Paged>
      {warning && <p class="card-foot refusal">{warning}</p>}
    </div>
  );
}
