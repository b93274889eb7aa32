import type { JSX } from "preact";
import { useGroup, useRunsOf } from "../../api/run";
import type { Group } from "../../api/types";
import { count } from "../../format";
import { Found } from "../../parts/Found";
import { Card, Switch } from "../../parts/layout";
import { cursorIn, Paged } from "../../parts/Paged";
import { Table } from "../../parts/Table";
import { route } from "../../route";
import { RunView } from "../run/RunView";
import { MEMBER_COLUMNS } from "../runs/columns";
import { SummaryPage } from "../summary/SummaryPage";

const PAGE_SIZE = 16;

const CHOICES = [
  ["", "all"],
  ["INVALID", "failed"],
] as const;

function Runs({ group }: { group: Group }): JSX.Element {
  const { query } = route.value;
  const params = {
    worst_status: query.get("worst_status"),
    cursor: cursorIn("runs"),
    count: "true",
  };
  const page = useRunsOf(group, { ...params, limit: PAGE_SIZE });
  const choice = <Switch label="Runs" param="worst_status" options={CHOICES} resets="runs" />;
  return (
    <Card
      title="Runs"
      note={`${count(group.runs)}, newest first`}
      controls={group.worst_status === "INVALID" && choice}
    >
      <div class="blocks">
        <Paged
          from={page}
          param="runs"
          pageSize={PAGE_SIZE}
          rows={({ runs }) => runs}
          empty="No runs match."
        >
          {(runs) => (
            <Table label="Runs" columns={MEMBER_COLUMNS} rows={runs} rowKey={(run) => run.id} />
          )}
        </Paged>
      </div>
    </Card>
  );
}

export function GroupView({ idOrName }: { idOrName: string }): JSX.Element {
  return (
    <Found from={useGroup(idOrName)}>
      {(group) =>
        group.runs === 1 ? (
          <RunView key={group.newest_run} idOrName={group.newest_run} />
        ) : (
          <SummaryPage key={group.id} of={group} members={<Runs group={group} />} />
        )
      }
    </Found>
  );
}
