import type { JSX } from "preact";
import { trouble, troubleCause, type Trouble } from "../api/health";
import { useObservable } from "../observable";

const WORDS: Record<Trouble, [what: string, meaning: string]> = {
  silent: ["The daemon is not answering.", "What you see is the last that it said. Trying again…"],
  failing: [
    "The store is failing.",
    "Nothing new is being recorded, so a run may have failed since what you see here.",
  ],
  damaged: ["The store is damaged.", "Some history may be missing until it is repaired."],
};

export function TroubleBanner(): JSX.Element {
  const state = useObservable(trouble);
  const cause = useObservable(troubleCause);
  return (
    <div class={`trouble ${state ?? ""}`} role="status">
      {state && (
        <p>
          <b>{WORDS[state][0]}</b> {WORDS[state][1]}{" "}
          {cause && state !== "silent" && <bdi>The daemon says: {cause}</bdi>}
        </p>
      )}
    </div>
  );
}
