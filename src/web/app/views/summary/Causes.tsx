import type { JSX } from "preact";
import { isGroup, useCausesOf } from "../../api/run";
import type { Cause, Summary } from "../../api/types";
import { Card } from "../../parts/layout";
import { cursorIn } from "../../parts/Paged";
import type { Column } from "../../parts/Table";
import { causesLink } from "../../route";
import { CauseList, RUNS_COLUMN } from "../causes/CauseList";
import { searchOfName } from "../causes/glob";

const PAGE_SIZE = 8;

const ELSEWHERE: Column<Cause> = {
  title: <span class="unseen">Across runs</span>,
  class: "number minor",
  cell: ({ flag, a }) => (
    <a href={causesLink({ flag, part: a && searchOfName(a) })}>In all runs ›</a>
  ),
};

export function Causes({ of }: { of: Summary }): JSX.Element {
  const page = useCausesOf(of, { limit: PAGE_SIZE, cursor: cursorIn("causes") });
  return (
    <Card title="Causes" note="a row opens an example">
      <CauseList
        from={page}
        param="causes"
        pageSize={PAGE_SIZE}
        more={isGroup(of) ? [RUNS_COLUMN, ELSEWHERE] : [ELSEWHERE]}
        empty="No cause was counted."
      />
    </Card>
  );
}
