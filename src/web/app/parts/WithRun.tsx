import type { JSX } from "preact";
import { useRun } from "../api/run";
import type { Run } from "../api/types";
import { Loaded } from "./layout";
import { Missing } from "./Missing";

interface Props {
  idOrName: string;
  children: (run: Run) => JSX.Element;
}

export function WithRun({ idOrName, children }: Props): JSX.Element {
  const run = useRun(idOrName);
  if (run.refusal?.status === 404) return <Missing message={run.refusal.message} />;
  return <Loaded from={run}>{children}</Loaded>;
}
