import type { JSX } from "preact";
import { usePart } from "../../api/run";
import type { FlaggedPair, Page, Summary } from "../../api/types";
import { count, length, percent } from "../../format";
import { Card, Empty, Loaded, Pager } from "../../parts/layout";
import { Flags } from "../../parts/status";
import { Table, type Column } from "../../parts/Table";
import { Pair, pairKey } from "../../parts/text";
import { episodeLink, route } from "../../route";

const PAGE_SIZE = 8;

const COLUMNS: Column<FlaggedPair>[] = [
  {
    title: "Pair",
    cell: (pair) => (
      <a class="row-link" href={episodeLink(pair.run, pair.world, pair.episode)}>
        <Pair of={pair} />
      </a>
    ),
  },
  { title: "Flags", class: "wide minor", cell: (pair) => <Flags names={pair.flags} /> },
  { title: "Deepest", class: "number", cell: (pair) => length(pair.depth_m) },
  {
    title: "Failed",
    class: "number",
    hint: "Episodes whose failure names this pair",
    cell: (pair) => count(pair.failed_episodes),
  },
  {
    title: "Flagged",
    class: "number minor",
    hint: "Episodes in which this pair was flagged",
    cell: (pair) => count(pair.episodes),
  },
  {
    title: "Share",
    hint: "Flagged episodes, out of all of them",
    class: "number",
    cell: ({ share }) => (
      <span class="metered">
        {percent(share)}
        <span class="meter minor" style={{ "--share": share }} />
      </span>
    ),
  },
];

export function WorstPairs({ of }: { of: Summary }): JSX.Element {
  const params = { limit: PAGE_SIZE, cursor: route.value.query.get("pairs") };
  const page = usePart<Page<"pairs", FlaggedPair>>(of, "pairs", params);
  return (
    <Card title="Worst pairs">
      <Loaded from={page}>
        {({ pairs, next_cursor }) => (
          <>
            {pairs.length === 0 ? (
              <Empty>{of.frames > 0 ? "No pair has been flagged." : "No frames to judge."}</Empty>
            ) : (
              <Table label="Worst pairs" columns={COLUMNS} rows={pairs} rowKey={pairKey} />
            )}
            <Pager param="pairs" next={next_cursor} />
          </>
        )}
      </Loaded>
    </Card>
  );
}
