import type { JSX } from "preact";
import { useResource } from "../../api/resource";
import type { Page, Run } from "../../api/types";
import { ABSENT, count } from "../../format";
import { Empty, Loaded, Pager } from "../../parts/layout";
import { Flags, Liveness, STATUS_WORDS, StatusBadge } from "../../parts/status";
import { StatusBar, StatusCounts } from "../../parts/StatusBar";
import { Table, type Column } from "../../parts/Table";
import { Age, Name, Tags } from "../../parts/text";
import { episodeLink, hereWith, route, runLink, withQuery } from "../../route";
import { useTitle } from "../../shell/title";
import { latestWord } from "../run/words";
import { Connect } from "./Connect";
import { apiFilters, Filters, isFiltered } from "./Filters";

const PAGE_SIZE = 50;

function addTag(tag: string): string {
  return hereWith({ tag: [...new Set([...route.value.query.getAll("tag"), tag])], cursor: null });
}

function identity(run: Run): JSX.Element {
  return (
    <div class="stack">
      <div class="chips">
        <a class="row-link" href={runLink(run.id)}>
          <Name text={run.name || run.id} />
        </a>
        <Tags tags={run.tags} link={addTag} most={3} />
      </div>
      {run.name && (
        <code class="muted">
          <Name text={run.id} />
        </code>
      )}
    </div>
  );
}

function health(run: Run): JSX.Element {
  return (
    <div class="stack">
      <StatusBadge status={run.worst_status} />
      {run.status !== run.worst_status && (
        <small class="muted">
          {STATUS_WORDS[run.status]} {latestWord(run)}
        </small>
      )}
    </div>
  );
}

function findings({ id, first_failure: first, seen_flags }: Run): JSX.Element {
  if (seen_flags.length === 0) return <span class="muted">{ABSENT}</span>;
  return (
    <div class="stack">
      {first && (
        <a class="problem" href={episodeLink(id, first.world, first.episode)} title={first.problem}>
          {first.problem}
        </a>
      )}
      <Flags names={seen_flags} />
    </div>
  );
}

const COLUMNS: Column<Run>[] = [
  { title: "Run", class: "run-name", cell: identity },
  { title: "Liveness", cell: (run) => <Liveness state={run.state} /> },
  { title: "Health", hint: "The worst status in any episode", cell: health },
  { title: "First failure and flags", class: "wide", cell: findings },
  {
    title: "Worlds",
    class: "minor",
    hint: "By their latest status",
    cell: (run) => (
      <div class="stack">
        <StatusCounts counts={run.world_counts} />
        {run.worlds > 1 && <StatusBar counts={run.world_counts} />}
      </div>
    ),
  },
  { title: "Episodes", class: "number minor", hint: "Ended", cell: (run) => count(run.episodes) },
  { title: "Opened", class: "number muted", cell: (run) => <Age at={run.opened_at} /> },
];

export function RunsView(): JSX.Element {
  const { query } = route.value;
  const params = { ...apiFilters(query), limit: PAGE_SIZE, cursor: query.get("cursor") };
  const page = useResource<Page<"runs", Run>>(withQuery("v1/runs", params));
  useTitle("Runs");

  const narrowed = isFiltered(query) || query.has("cursor");
  if (page.data?.runs.length === 0 && !page.outdated && !narrowed) return <Connect />;
  return (
    <>
      <h1 class="unseen">Runs</h1>
      <Filters />
      <div class="card runs">
        <Loaded from={page}>
          {({ runs, next_cursor }) => (
            <>
              {runs.length === 0 ? (
                <Empty>No runs match.</Empty>
              ) : (
                <Table label="Runs" columns={COLUMNS} rows={runs} rowKey={(run) => run.id} />
              )}
              <Pager param="cursor" next={next_cursor} />
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}
