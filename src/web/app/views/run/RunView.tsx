import type { JSX } from "preact";
import { useRun, useWiderGroup } from "../../api/run";
import type { Run } from "../../api/types";
import { groupCrumbs } from "../../parts/Crumbs";
import { Found } from "../../parts/Found";
import { SummaryPage } from "../summary/SummaryPage";
import { Worlds } from "./Worlds";

function RunPage({ run }: { run: Run }): JSX.Element {
  const above = groupCrumbs(useWiderGroup(run));
  return <SummaryPage of={run} above={above} worlds={<Worlds run={run} />} />;
}

export function RunView({ idOrName }: { idOrName: string }): JSX.Element {
  return <Found from={useRun(idOrName)}>{(run) => <RunPage key={run.id} run={run} />}</Found>;
}
