import type { JSX } from "preact";
import { isFleet } from "../api/fleet";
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

const FLEET_WORDS: typeof WORDS = {
  ...WORDS,
  failing: [
    "The fleet's database cannot be read.",
    "What you see is the last that it said. The hosts go on judging. Trying again…",
  ],
};

export function TroubleBanner(): JSX.Element {
  const state = useObservable(trouble);
  const cause = useObservable(troubleCause);
  const words = useObservable(isFleet) ? FLEET_WORDS : WORDS;
  return (
    <div class={`trouble ${state ?? ""}`} role="status">
      {state && (
        <p>
          <b>{words[state][0]}</b> {words[state][1]}{" "}
          {cause && state !== "silent" && <bdi>The daemon says: {cause}</bdi>}
        </p>
      )}
    </div>
  );
}
