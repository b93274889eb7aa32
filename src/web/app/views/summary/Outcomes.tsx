import type { JSX } from "preact";
import type { Resource } from "../../api/resource";
import type { Contrast, Outcome, OutcomeReport } from "../../api/types";
import { Interval } from "../../charts/Interval";
import { count, figure, signed } from "../../format";
import { Card, Empty, Loaded } from "../../parts/layout";
import { Table, type Column } from "../../parts/Table";
import { Name } from "../../parts/text";
import { answerAndGrounds } from "./Point";

const VERDICTS: Record<Contrast["verdict"], string> = {
  higher: "higher",
  lower: "lower",
  no_difference: "no clear difference",
  cannot_tell: "cannot tell",
};

const SIDES = { flagged: "clean", failed: "others" } as const;

interface Row extends Contrast {
  name: string;
  side: keyof typeof SIDES;
  /** The largest size in any of this outcome's intervals, so that its rows share a scale. */
  reach: number;
}

/** Failed episodes get a row of their own if they are some of the flagged ones, but not all. */
function rowsOf({ name, flagged, failed }: Outcome): Row[] {
  const rows: Omit<Row, "reach">[] = [{ ...flagged, name, side: "flagged" }];
  if (failed.episodes > 0 && failed.episodes !== flagged.episodes) {
    rows.push({ ...failed, name, side: "failed" });
  }
  const ends = rows.flatMap(({ low, high }) => [low ?? 0, high ?? 0]);
  return rows.map((row) => ({ ...row, reach: Math.max(...ends.map(Math.abs)) }));
}

function stacked(value: string, detail: string): JSX.Element {
  return (
    <div class="stack">
      {value}
      <small class="muted">{detail}</small>
    </div>
  );
}

const COLUMNS: Column<Row>[] = [
  {
    title: "Outcome",
    class: "outcome-name",
    cell: ({ name, side }) => (
      <span class={side === "failed" ? "again" : ""}>
        <Name text={name} />
      </span>
    ),
  },
  {
    title: "Mean",
    class: "number",
    cell: (row) => stacked(figure(row.mean), `${count(row.episodes)} ${row.side}`),
  },
  {
    title: "Against",
    class: "number",
    cell: (row) =>
      stacked(figure(row.other_mean), `${count(row.other_episodes)} ${SIDES[row.side]}`),
  },
  {
    title: "Difference",
    class: "number",
    hint: "It allows for length, so it need not be the difference of the two means",
    cell: ({ difference, low, high }) =>
      stacked(signed(difference), low === null ? "" : `${signed(low)} to ${signed(high)}`),
  },
  {
    title: "95% interval, allowing for length",
    class: "wide interval-cell",
    cell: (row) =>
      row.verdict === "cannot_tell" ? (
        <small class="muted">{row.summary}</small>
      ) : (
        <Interval of={row} reach={row.reach} />
      ),
  },
  {
    title: "Reads",
    class: "reads",
    cell: ({ verdict, summary }) => (
      <span class={verdict === "higher" || verdict === "lower" ? "" : "muted"} title={summary}>
        {VERDICTS[verdict]}
      </span>
    ),
  },
];

function Report({ verdict, summary, outcomes }: OutcomeReport): JSX.Element {
  const [answer, grounds] = answerAndGrounds(summary);
  return (
    <div class="outcomes">
      <div class={`verdict ${verdict}`}>
        <p class="sentence">{answer}</p>
        <p class="muted">{grounds}</p>
      </div>
      {outcomes.length > 0 ? (
        <Table label="Outcomes" columns={COLUMNS} rows={outcomes.flatMap(rowsOf)} />
      ) : (
        <Empty>
          An environment gives outcomes, and so does <code>note(**values)</code>.
        </Empty>
      )}
    </div>
  );
}

export function Outcomes({ report }: { report: Resource<OutcomeReport> }): JSX.Element {
  return (
    <Card title="Outcomes" note="is the policy exploiting the simulator?">
      <Loaded from={report}>{(data) => <Report {...data} />}</Loaded>
    </Card>
  );
}
