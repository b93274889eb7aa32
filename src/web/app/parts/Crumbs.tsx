import type { JSX } from "preact";
import { plural } from "../format";
import type { Group } from "../api/types";
import { backTo, groupLink, runsLink } from "../route";
import { Name } from "./text";

export type Crumb = [text: string, link: string];

/** The way up to a group, if there is one to go to. */
export function groupCrumbs(group: Group | undefined): Crumb[] {
  if (!group) return [];
  return [[`${group.name || group.id} (${plural(group.runs, "run")})`, groupLink(group.id)]];
}

/** The views above this one, from the list of runs down, and then its own id. */
export function Crumbs({ above, id }: { above: Crumb[]; id?: string }): JSX.Element {
  const all: Crumb[] = [["Runs", runsLink()], ...above];
  return (
    <nav class="crumbs" aria-label="Breadcrumb">
      {all.map(([text, link], index) => (
        <a
          key={link}
          href={backTo(link)}
          aria-keyshortcuts={index === above.length ? "u" : undefined}
        >
          {index === 0 ? text : <Name text={text} />}
        </a>
      ))}
      {id !== undefined && (
        <code>
          <Name text={id} />
        </code>
      )}
    </nav>
  );
}
