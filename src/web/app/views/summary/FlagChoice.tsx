import type { JSX } from "preact";
import type { Summary } from "../../api/types";
import { Select, type Option } from "../../parts/layout";
import { route, setParams } from "../../route";

/** The flag that narrows both the grid and the list of episodes. */
export function chosenFlag(): string | null {
  return route.value.query.get("flag") || null;
}

export function FlagChoice({ of }: { of: Summary }): JSX.Element | null {
  if (of.seen_flags.length === 0 && !chosenFlag()) return null;
  return (
    <Select
      label="Flag"
      value={chosenFlag() ?? ""}
      options={[["", "Any"], ...of.seen_flags.map((flag): Option => [flag, flag])]}
      onChange={(flag) => setParams({ flag, episodes: null })}
    />
  );
}
