import type { JSX } from "preact";
import { isGroup } from "../../api/run";
import type { Finding, Summary } from "../../api/types";
import { count } from "../../format";
import { Card } from "../../parts/layout";
import { Name } from "../../parts/text";

function Entry({ finding, of }: { finding: Finding; of: Summary }): JSX.Element {
  const { code, a, b, message, runs } = finding;
  return (
    <li>
      <div class="about">
        <code>{code}</code>
        {a !== null && <Name text={b === null ? a : `${a} and ${b}`} />}
        {finding.count > 1 && <span>{count(finding.count - 1)} more like it</span>}
        {isGroup(of) && runs !== undefined && (
          <span>
            in {count(runs)} of {count(of.runs)} runs
          </span>
        )}
      </div>
      <p>{message}</p>
    </li>
  );
}

export function Findings({ of }: { of: Summary }): JSX.Element | null {
  if (of.findings.length === 0) return null;
  return (
    <Card title="Findings" note="Mistakes in the model. They change no status.">
      <ul class="card-body findings">
        {of.findings.map((finding) => (
          <Entry
            key={JSON.stringify([finding.code, finding.a, finding.b])}
            finding={finding}
            of={of}
          />
        ))}
      </ul>
    </Card>
  );
}
