import type { JSX } from "preact";
import type { Summary } from "../api/types";

/** That a run, or some run of a group, is pinned, and the note that says why. */
export function Pin({ of }: { of: Summary }): JSX.Element | null {
  if (!of.pinned) return null;
  return (
    <p class="pin" title={of.note ?? undefined}>
      <strong>Pinned</strong> <bdi>{of.note}</bdi>
    </p>
  );
}
