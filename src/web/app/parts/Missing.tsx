import type { JSX } from "preact";
import { backTo, runLink, runsLink } from "../route";
import { useTitle } from "../shell/title";

/** Stands in for a whole view. With `run`, the way out leads there and not to the list. */
export function Missing({ message, run }: { message: string; run?: string }): JSX.Element {
  useTitle("Nothing here");
  return (
    <div class="card blank">
      <h1>Nothing here</h1>
      <p class="muted">{message}</p>
      <a href={backTo(run === undefined ? runsLink() : runLink(run))} aria-keyshortcuts="u">
        {run === undefined ? "All runs" : "Back to the run"}
      </a>
    </div>
  );
}
