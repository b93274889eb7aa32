import type { JSX } from "preact";
import { useResource } from "../../api/resource";
import type { Cause, CausePage } from "../../api/types";
import { useEnterFirstRow } from "../../filters/enter";
import { TextFilter } from "../../filters/fields";
import { Filters } from "../../filters/Filters";
import { apiFilters, hasAny, RUN_FILTERS } from "../../filters/params";
import { plural, wallMinute } from "../../format";
import { Card } from "../../parts/layout";
import { cursorIn } from "../../parts/Paged";
import type { Column } from "../../parts/Table";
import { Age } from "../../parts/text";
import { route, withQuery } from "../../route";
import { useTitle } from "../../shell/title";
import { CauseList, RUNS_COLUMN } from "./CauseList";
import { globOfSearch } from "./glob";

const PAGE_SIZE = 50;
/** It reads every matching run, so it is asked for less often than the other lists. */
const POLL = { everyMs: 10_000 };
const SCOPES = ["run", "group"];

const OVER_RUNS: Column<Cause>[] = [
  { ...RUNS_COLUMN, class: "number" },
  {
    title: "First seen",
    class: "number",
    cell: ({ first_seen_at: at }) => <time dateTime={at}>{wallMinute(at)}</time>,
  },
  { title: "Last seen", class: "number", cell: (cause) => <Age at={cause.last_seen_at} /> },
];

export function CausesView(): JSX.Element {
  const { query } = route.value;
  const params = {
    ...apiFilters(),
    ...Object.fromEntries(SCOPES.map((param) => [param, query.get(param)])),
    part: globOfSearch(query.get("part") ?? ""),
    limit: PAGE_SIZE,
    cursor: cursorIn("cursor"),
  };
  const page = useResource<CausePage>(withQuery("v1/causes", params), POLL);
  const onEnter = useEnterFirstRow(page);
  useTitle("Causes");

  const isNarrowed = hasAny([...RUN_FILTERS, ...SCOPES, "part"]);
  const failed = page.data?.total ? plural(page.data.failed_episodes, "failed episode") : null;
  return (
    <>
      <h1 class="unseen">Causes</h1>
      <Filters boxed={["part"]} unboxed={SCOPES}>
        <TextFilter
          param="part"
          label="Part"
          placeholder="Such as left finger, or the glob *_foot"
          wide
          shortcut="/"
          onEnter={onEnter}
        />
        <TextFilter param="search" label="Search runs" placeholder="Name, id, engine or tag" wide />
      </Filters>
      <Card title="Causes across runs" note={failed && `${failed}; a row opens an example`}>
        <CauseList
          from={page}
          param="cursor"
          pageSize={PAGE_SIZE}
          more={OVER_RUNS}
          empty={isNarrowed ? "No cause matches." : "No run has raised a flag."}
        />
      </Card>
    </>
  );
}
