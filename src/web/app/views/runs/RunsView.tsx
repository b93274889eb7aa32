import type { JSX } from "preact";
import { useResource } from "../../api/resource";
import type { Group, Run } from "../../api/types";
import { Empty, Loaded, Pager } from "../../parts/layout";
import { Table } from "../../parts/Table";
import { route, withQuery } from "../../route";
import { useTitle } from "../../shell/title";
import { LIST_COLUMNS } from "./columns";
import { Connect } from "./Connect";
import { apiFilters, Filters, isFiltered } from "./Filters";

const PAGE_SIZE = 50;

type Listing = ({ runs: Run[] } | { groups: Group[] }) & { next_cursor: string | null };

const rowsOf = (page: Listing): (Run | Group)[] => ("runs" in page ? page.runs : page.groups);

export function RunsView(): JSX.Element {
  const { query } = route.value;
  const params = { ...apiFilters(query), limit: PAGE_SIZE, cursor: query.get("cursor") };
  const path = query.get("list") === "runs" ? "v1/runs" : "v1/groups";
  const page = useResource<Listing>(withQuery(path, params));
  useTitle("Runs");

  const narrowed = isFiltered(query) || query.has("cursor");
  if (page.data && rowsOf(page.data).length === 0 && !page.outdated && !narrowed)
    return <Connect />;
  return (
    <>
      <h1 class="unseen">Runs</h1>
      <Filters />
      <div class="card runs">
        <Loaded from={page}>
          {(data) => (
            <>
              {rowsOf(data).length === 0 ? (
                <Empty>No runs match.</Empty>
              ) : (
                <Table
                  label="Runs"
                  columns={LIST_COLUMNS}
                  rows={rowsOf(data)}
                  rowKey={(row) => row.id}
                />
              )}
              <Pager param="cursor" next={data.next_cursor} />
            </>
          )}
        </Loaded>
      </div>
    </>
  );
}
