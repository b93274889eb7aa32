import type { JSX } from "preact";
import { usePart } from "../../api/run";
import type { Grid, Run } from "../../api/types";
import { LEFT_OUT, type Look } from "../../charts/cells";
import { WorldGrid } from "../../charts/WorldGrid";
import { Card, Loaded, Switch, type Option } from "../../parts/layout";
import { episodeLink, hereWith, latestEpisodeLink, route } from "../../route";
import { chosenFlag, FlagChoice } from "../summary/FlagChoice";
import { endsMidEpisode, latestWord } from "../summary/words";

/** The worlds that the URL's `worlds=FIRST-LAST` zooms to, if the run has any of them. */
function zoom(run: Run): [first: number, last: number] | null {
  const [, from, to] = /^(\d+)-(\d+)$/.exec(route.value.query.get("worlds") ?? "") ?? [];
  const [first, last] = [Number(from), Math.min(Number(to), run.worlds - 1)];
  return first <= last ? [first, last] : null;
}

const FIELDS = ["status", "worst_status", "ever_status"] as const;
type Field = (typeof FIELDS)[number];

/** A world remembers its flags only since its reset, so that is what a chosen flag shows. */
function chosenField(usual: Field): Field {
  const shown = route.value.query.get("grid");
  if (chosenFlag()) return "worst_status";
  return FIELDS.find((field) => field === shown) ?? usual;
}

function lettersOf({ seen, ...grid }: Grid, field: Field, first: number, last: number): string {
  const letters = grid[field].slice(first, last + 1);
  if (seen === undefined) return letters;
  return letters.replace(/./g, (letter, at: number) =>
    seen[first + at] === "1" ? letter : LEFT_OUT,
  );
}

export function Worlds({ run }: { run: Run }): JSX.Element {
  const flag = chosenFlag();
  const grid = usePart<Grid>(run, "grid", { flag });
  const usual = endsMidEpisode(run) ? "ever_status" : "status";
  const field = chosenField(usual);
  const zoomed = zoom(run);
  const [first, last] = zoomed ?? [0, run.worlds - 1];

  const link = (from: number, to: number, look: Look): string => {
    if (from < to) return hereWith({ worlds: `${from}-${to}` });
    const mayBePast = field === "ever_status" && (look === "INVALID" || look === "DEGRADED");
    return mayBePast ? latestEpisodeLink(run.id, from, look) : episodeLink(run.id, from);
  };
  const note = (flag ?? zoomed) && (
    <>
      {flag && `with ${flag} since their reset `}
      {zoomed && (
        <>
          {first} to {last} · <a href={hereWith({ worlds: null })}>Show all</a>
        </>
      )}
    </>
  );
  const words = {
    status: latestWord(run),
    worst_status: "since reset",
    ever_status: "any episode",
  };
  const options = FIELDS.map((each): Option => [each, words[each]]);
  const controls = (
    <>
      {!flag && <Switch label="Status" param="grid" usual={usual} options={options} />}
      {run.worlds > 1 && <FlagChoice of={run} />}
    </>
  );
  return (
    <Card title="Worlds" note={note} controls={controls}>
      <Loaded from={grid}>
        {(all) => (
          <WorldGrid
            id={`${run.id} ${first}-${last}`}
            letters={lettersOf(all, field, first, last)}
            firstWorld={first}
            link={link}
          />
        )}
      </Loaded>
    </Card>
  );
}
