import type { JSX } from "preact";
import type { World } from "../../api/types";
import { length, seconds } from "../../format";
import { Card, Empty } from "../../parts/layout";
import { Flags } from "../../parts/status";
import { Table, type Column } from "../../parts/Table";
import { Pair, pairKey } from "../../parts/text";

/** An episode remembers this many flagged pairs: WORLD_FLAGGED_PAIRS in src/health/world.h. */
const MOST_PAIRS = 16;

/** A pair that was flagged without a contact, as by the sweep, has a depth of 0. */
function depthOrNone(depthM: number | null): string {
  return length(depthM === 0 ? null : depthM);
}

const CLOCK_COLUMNS: Column<World["clocks"][number]>[] = [
  { title: "Pair", class: "wide", cell: (clock) => <Pair of={clock} /> },
  { title: "Past for", class: "number", cell: (clock) => seconds(clock.elapsed_s) },
  { title: "Depth", class: "number", cell: (clock) => length(clock.depth_m) },
  { title: "Limit", class: "number", cell: (clock) => length(clock.limit_m) },
];

const PAIR_COLUMNS: Column<World["pairs"][number]>[] = [
  { title: "Pair", cell: (pair) => <Pair of={pair} /> },
  { title: "Flags", class: "wide", cell: (pair) => <Flags names={pair.flags} /> },
  { title: "Deepest", class: "number", cell: (pair) => depthOrNone(pair.depth_m) },
];

export function Clocks({ world }: { world: World }): JSX.Element {
  return (
    <Card title="Running clocks" note={`pairs past their limit at ${seconds(world.t_s)}`}>
      {world.clocks.length === 0 ? (
        <Empty>No pair is past its limit.</Empty>
      ) : (
        <Table label="Clocks" columns={CLOCK_COLUMNS} rows={world.clocks} rowKey={pairKey} />
      )}
    </Card>
  );
}

export function FlaggedPairs({ world }: { world: World }): JSX.Element {
  const note =
    world.pairs.length < MOST_PAIRS
      ? "in this episode, deepest first"
      : `only the ${MOST_PAIRS} deepest are kept, so there may have been more`;
  return (
    <Card title="Flagged pairs" note={note}>
      {world.pairs.length === 0 ? (
        <Empty>No pair has been flagged.</Empty>
      ) : (
        <Table label="Flagged pairs" columns={PAIR_COLUMNS} rows={world.pairs} rowKey={pairKey} />
      )}
    </Card>
  );
}
