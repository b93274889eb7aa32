import type { JSX } from "preact";
import { usePart } from "../../api/run";
import type { Grid, Run } from "../../api/types";
import { WorldGrid } from "../../charts/WorldGrid";
import { Card, Loaded, Switch } from "../../parts/layout";
import { episodeLink, hereWith, route } from "../../route";
import { latestWord } from "../summary/words";

/** The worlds that the URL's `worlds=FIRST-LAST` zooms to, if the run has any of them. */
function zoom(run: Run): [first: number, last: number] | null {
  const [, from, to] = /^(\d+)-(\d+)$/.exec(route.value.query.get("worlds") ?? "") ?? [];
  const [first, last] = [Number(from), Math.min(Number(to), run.worlds - 1)];
  return first <= last ? [first, last] : null;
}

export function Worlds({ run }: { run: Run }): JSX.Element {
  const grid = usePart<Grid>(run, "grid");
  const shown = route.value.query.get("grid");
  const field = shown === "worst_status" || shown === "ever_status" ? shown : "status";
  const zoomed = zoom(run);
  const [first, last] = zoomed ?? [0, run.worlds - 1];

  const link = (from: number, to: number): string =>
    from === to ? episodeLink(run.id, from) : hereWith({ worlds: `${from}-${to}` });
  const note = zoomed && (
    <>
      {first} to {last} · <a href={hereWith({ worlds: null })}>Show all</a>
    </>
  );
  const options = [
    ["", latestWord(run)],
    ["worst_status", "since reset"],
    ["ever_status", "any episode"],
  ] as const;
  return (
    <Card
      title="Worlds"
      note={note}
      controls={<Switch label="Status" param="grid" options={options} />}
    >
      <Loaded from={grid}>
        {(all) => (
          <WorldGrid letters={all[field].slice(first, last + 1)} firstWorld={first} link={link} />
        )}
      </Loaded>
    </Card>
  );
}
