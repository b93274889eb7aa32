import type { JSX } from "preact";
import { useResource } from "../../api/resource";
import type { Group, Page, Run } from "../../api/types";
import { useEnterFirstRow } from "../../filters/enter";
import { TextFilter } from "../../filters/fields";
import { Filters } from "../../filters/Filters";
import { apiFilters, hasAny, RUN_FILTERS } from "../../filters/params";
import { Switch } from "../../parts/layout";
import { cursorIn, Paged } from "../../parts/Paged";
import { Table } from "../../parts/Table";
import { route, withQuery } from "../../route";
import { useTitle } from "../../shell/title";
import { LIST_COLUMNS } from "./columns";
import { Connect } from "./Connect";

const PAGE_SIZE = 50;

const LISTS = [
  ["", "by launch"],
  ["runs", "every run"],
] as const;

type Listing = Page<"runs", Run> | Page<"groups", Group>;

const rowsOf = (page: Listing): (Run | Group)[] => ("runs" in page ? page.runs : page.groups);

export function RunsView(): JSX.Element {
  const params = { ...apiFilters(), limit: PAGE_SIZE, count: "true", cursor: cursorIn("cursor") };
  const path = route.value.query.get("list") === "runs" ? "v1/runs" : "v1/groups";
  const page = useResource<Listing>(withQuery(path, params));
  const onEnter = useEnterFirstRow(page);
  useTitle("Runs");

  if (page.data?.total === 0 && !page.outdated && !hasAny(RUN_FILTERS)) return <Connect />;
  return (
    <>
      <h1 class="unseen">Runs</h1>
      <Filters unfolded>
        <TextFilter
          param="search"
          label="Search"
          placeholder="Words from a name, id, engine or tag"
          wide
          shortcut="/"
          onEnter={onEnter}
        />
        <Switch label="List" param="list" options={LISTS} resets="cursor" />
      </Filters>
      <div class="card list blocks">
        <Paged from={page} param="cursor" pageSize={PAGE_SIZE} rows={rowsOf} empty="No runs match.">
          {(rows) => (
            <Table label="Runs" columns={LIST_COLUMNS} rows={rows} rowKey={(row) => row.id} />
          )}
        </Paged>
      </div>
    </>
  );
}
