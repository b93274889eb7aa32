import type { JSX } from "preact";
import type { Summary } from "../api/types";

/** That the store is damaged where a run, or some run of a group, is kept. */
export function Damage({ of }: { of: Summary }): JSX.Element | null {
  if (!of.damage) return null;
  return (
    <p class="pin damage" title={of.damage}>
      <strong>Damaged in the store</strong> <bdi>{of.damage}</bdi>
    </p>
  );
}
