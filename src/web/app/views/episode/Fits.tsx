import type { JSX } from "preact";
import type { Fit } from "../../api/types";
import { ABSENT, degrees, length, plural, ratio } from "../../format";
import { Card, Facts, type Fact } from "../../parts/layout";
import { Name } from "../../parts/text";

/** In whole degrees from 0 to 359, as in the explanation. */
function bearing(radians: number | null): string {
  if (radians === null) return ABSENT;
  return `${((Math.round((radians * 180) / Math.PI) % 360) + 360) % 360}°`;
}

function sinceReset(fit: Fit): Fact[] {
  const bounds = `warns past ${ratio(fit.warn_ratio)}, fails past ${ratio(fit.fail_ratio)}`;
  return [
    ["Peak lean ratio", ratio(fit.peak_lean_ratio), bounds],
    ["Peak wall depth", length(fit.peak_wall_penetration_m), `warns past ${length(fit.wall_m)}`],
    ["Row switches", fit.row_switches],
  ];
}

function atLatestCheck(fit: Fit): Fact[] {
  if (fit.lean_ratio === null) return [["At the latest check", "not seated"]];
  return [
    ["Latest lean ratio", ratio(fit.lean_ratio), `of the allowed ${degrees(fit.allowed_lean_rad)}`],
    ["Direction", bearing(fit.direction_rad)],
    ["Wall depth", length(fit.wall_penetration_m)],
    ["Wall ratio", ratio(fit.wall_ratio), `${ratio(fit.one_row_ratio)} from mean depths`],
  ];
}

function patches(fit: Fit): Fact[] {
  return (fit.patches ?? []).map(({ rows, deepest_m, mean_m }, index) => [
    `Patch ${index + 1}`,
    length(deepest_m),
    `${plural(rows, "row")}, mean ${length(mean_m)}`,
  ]);
}

export function Fits({ fits }: { fits: Fit[] }): JSX.Element {
  return (
    <Card title="Fits" note="a lean ratio of 1 is all that the bore allows">
      {fits.map((fit) => (
        <div key={fit.name} class="fit">
          <h3>
            <Name text={fit.name} />
          </h3>
          <p class="explanation">{fit.explanation}</p>
          <Facts look="list" facts={[...sinceReset(fit), ...atLatestCheck(fit)]} />
          {patches(fit).length > 0 && <Facts look="list" facts={patches(fit)} />}
        </div>
      ))}
    </Card>
  );
}
