import type { JSX } from "preact";
import { hereWith, route } from "../route";
import { Name } from "./text";

/** The `name` and `tag` filters in the URL, each a link that removes it. */
export function FilterChips({ reset = {} }: { reset?: Record<string, null> }): JSX.Element {
  const { query } = route.value;
  const chips = ["name", "tag"].flatMap((param) =>
    query.getAll(param).map((value, _, all) => (
      <a
        key={`${param} ${value}`}
        class="tag removable"
        href={hereWith({ ...reset, [param]: all.filter((other) => other !== value) })}
        aria-label={`Remove the filter ${param} ${value}`}
      >
        <Name text={param} />
        <Name text={value} />
      </a>
    )),
  );
  return <>{chips}</>;
}
