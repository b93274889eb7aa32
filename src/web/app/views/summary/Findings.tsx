import type { JSX } from "preact";
import { isGroup } from "../../api/run";
import type { Finding, Summary } from "../../api/types";
import { count, plural } from "../../format";
import { Name } from "../../parts/text";
import { helpLink } from "../../route";
import { Point } from "./Point";

const MOST_UNFOLDED = 3;

function entry(finding: Finding, of: Summary): JSX.Element {
  const { code, a, b, message, runs } = finding;
  const detail = (
    <span class="about">
      <code>{code}</code>
      {a !== null && <Name text={b === null ? a : `${a} and ${b}`} />}
      {finding.count > 1 && <span>{count(finding.count - 1)} more like it</span>}
      {isGroup(of) && runs !== undefined && (
        <span>
          in {count(runs)} of {count(of.runs)} runs
        </span>
      )}
      {finding.help && <a href={helpLink(code)}>What it means</a>}
    </span>
  );
  const label = (
    <span class="flag" title="A mistake in the model. It changes no status.">
      FINDING
    </span>
  );
  return (
    <Point key={JSON.stringify([code, a, b])} label={label} detail={detail}>
      {message}
    </Point>
  );
}

export function Findings({ of }: { of: Summary }): JSX.Element | null {
  const entries = of.findings.map((finding) => entry(finding, of));
  if (entries.length === 0) return null;
  return (
    <section class="findings" aria-label="Findings">
      {entries.slice(0, MOST_UNFOLDED)}
      {entries.length > MOST_UNFOLDED && (
        <details>
          <summary>{plural(entries.length - MOST_UNFOLDED, "more finding")}</summary>
          {entries.slice(MOST_UNFOLDED)}
        </details>
      )}
    </section>
  );
}
