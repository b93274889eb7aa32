import type { JSX } from "preact";
import { isGroup } from "../api/run";
import type { Summary } from "../api/types";
import { runsLink } from "../route";
import { Name } from "./text";

/** Where in a fleet a run, or a group's runs, were judged. Nothing for a daemon's own. */
export function Hosts({ of, most }: { of: Summary; most: number }): JSX.Element | null {
  const names = isGroup(of) ? of.hosts : [of.host].filter((name) => name !== null);
  if (names.length === 0) return null;
  return (
    <span class="chips">
      <span class="muted">on</span>
      {names.slice(0, most).map((name) => (
        <a key={name} class="tag" href={runsLink({ host: name })}>
          <Name text={name} />
        </a>
      ))}
      {names.length > most && <small class="muted">+{names.length - most}</small>}
    </span>
  );
}
