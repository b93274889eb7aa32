import type { JSX } from "preact";
import type { DeclaredFit, Override, Policy } from "../../api/types";
import { ABSENT, amount, length, ratio, seconds } from "../../format";
import { Copyable } from "../../parts/Copyable";
import { Card, Facts, type Fact } from "../../parts/layout";
import { Table, type Column } from "../../parts/Table";
import { Name } from "../../parts/text";

/** Keys end in their unit, so a setting that is new to this page still reads well. */
function setting(key: string, value: unknown): string {
  if (value === null) return "off";
  if (Array.isArray(value)) return value.join(", ") || "none";
  if (typeof value === "number" && key.endsWith("_m")) return length(value);
  if (typeof value === "number" && key.endsWith("_m_s")) return amount(value, "m/s");
  if (typeof value === "number" && key.endsWith("_rad")) return amount(value, "rad");
  if (typeof value === "number" && key.endsWith("_s")) return seconds(value);
  return typeof value === "string" ? value : JSON.stringify(value);
}

function settings(of: object, except: string[]): [string, string][] {
  return Object.entries(of)
    .filter(([key]) => !except.includes(key))
    .map(([key, value]) => [key, setting(key, value)]);
}

const OVERRIDE_COLUMNS: Column<Override>[] = [
  {
    title: "Override for",
    cell: ({ parts, pair }) => <Name text={parts?.join(", ") ?? pair?.join(" ↔ ") ?? ""} />,
  },
  {
    title: "Sets",
    cell: (override) =>
      settings(override, ["parts", "pair", "reason"])
        .map((each) => each.join(" "))
        .join(", "),
  },
  { title: "Reason", class: "wide", cell: ({ reason }) => reason ?? ABSENT },
];

const FIT_COLUMNS: Column<DeclaredFit>[] = [
  { title: "Fit", cell: (fit) => <Name text={fit.name} /> },
  { title: "Peg", cell: (fit) => <Name text={fit.peg.join(", ")} /> },
  { title: "Bore", class: "wide", cell: (fit) => <Name text={fit.bore.join(", ")} /> },
  {
    title: "Diameters",
    class: "number",
    cell: (fit) => `${ratio(fit.peg_diameter_m * 1e3)} in ${ratio(fit.bore_diameter_m * 1e3)} mm`,
  },
  { title: "Engagement", class: "number", cell: (fit) => length(fit.engagement_m) },
  { title: "Warns past", class: "number", cell: (fit) => ratio(fit.warn_ratio) },
  { title: "Fails past", class: "number", cell: (fit) => ratio(fit.fail_ratio) },
];

export function PolicyCard({ policy }: { policy: Policy }): JSX.Element {
  const { profile, overrides, fits } = policy;
  const facts: Fact[] = settings(policy, ["profile", "overrides", "fits"]);
  return (
    <Card title="Policy" note={`from the ${profile} profile`}>
      {overrides.length > 0 && (
        <Table label="Overrides" columns={OVERRIDE_COLUMNS} rows={overrides} />
      )}
      {fits.length > 0 && <Table label="Declared fits" columns={FIT_COLUMNS} rows={fits} />}
      <details>
        <summary>Thresholds and settings</summary>
        <Facts look="list" facts={facts} />
      </details>
      <details>
        <summary>As JSON, for --policy</summary>
        <Copyable label="Policy as JSON" text={JSON.stringify(policy, null, 2)} />
      </details>
    </Card>
  );
}
