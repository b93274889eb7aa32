import type { JSX } from "preact";
import type { SeenFlag, World } from "../../api/types";
import { amount, count, length, seconds } from "../../format";
import { Card, Empty } from "../../parts/layout";
import { FlagLink, flagStatus } from "../../parts/status";
import { Table, type Column } from "../../parts/Table";
import { Name, Pair } from "../../parts/text";

type Row = SeenFlag & { flag: string };

function columns(startS: number, endS: number, failing?: string): Column<Row>[] {
  const share = (timeS: number): number => (timeS - startS) / (endS - startS || 1);
  return [
    { title: "Flag", cell: ({ flag }) => <FlagLink name={flag} failed={flag === failing} /> },
    {
      title: "From first to last, within the episode",
      class: "wide minor",
      cell: ({ flag, first_t_s, last_t_s }) => (
        <span
          class={`span ${flag === failing ? "INVALID" : flagStatus(flag)}`}
          style={{ "--from": share(first_t_s), "--to": share(last_t_s) }}
        />
      ),
    },
    { title: "First", class: "number", cell: (seen) => seconds(seen.first_t_s) },
    { title: "Last", class: "number", cell: (seen) => seconds(seen.last_t_s) },
    { title: "Checks", class: "number", cell: (seen) => count(seen.checks) },
    {
      title: "Worst",
      class: "number",
      cell: (seen) => (seen.unit ? amount(seen.amount, seen.unit) : length(seen.depth_m)),
    },
    {
      title: "Where",
      cell: (seen) => (
        <div class="stack">
          {(seen.a !== null || !seen.detail) && <Pair of={seen} />}
          {seen.detail && !(seen.unit && seen.a !== null) && <Name text={seen.detail} />}
        </div>
      ),
    },
  ];
}

export function SeenFlags({ world, startS }: { world: World; startS: number }): JSX.Element {
  const rows = Object.entries(world.seen)
    .map(([flag, seen]) => ({ ...seen, flag }))
    .sort((a, b) => a.first_t_s - b.first_t_s);
  const fromS = Math.min(startS, rows[0]?.first_t_s ?? startS);
  return (
    <Card title="Flags seen">
      {rows.length === 0 ? (
        <Empty>No flag was raised in this episode.</Empty>
      ) : (
        <Table
          label="Flags seen"
          columns={columns(fromS, world.t_s ?? fromS, world.failure?.flag)}
          rows={rows}
          rowKey={(row) => row.flag}
        />
      )}
    </Card>
  );
}
