// The keys that work while the picture has the focus.
import type { Clip } from "../clip";
import type { Moment } from "../moment";
import { togglePlay } from "./Transport";
import type { Move } from "./view";

const ARROW_PX = 24;
const ZOOM = 1.3;

const ARROWS: Record<string, [number, number] | undefined> = {
  ArrowLeft: [-ARROW_PX, 0],
  ArrowRight: [ARROW_PX, 0],
  ArrowUp: [0, -ARROW_PX],
  ArrowDown: [0, ARROW_PX],
};

export const KEY_HELP =
  "Arrows turn, Shift pans, + and − zoom, f reframes, p names a part, " +
  "Space plays, comma and period step";

export interface Controls {
  clip: Clip;
  moment: Moment;
  move: (move: Move) => void;
  nextFrame: () => void;
  /** By how many places in the list of parts, or null for none. */
  pickNext: (by: number | null) => void;
}

export function pressKey(event: KeyboardEvent, controls: Controls): void {
  const { clip, moment, move, nextFrame, pickNext } = controls;
  const actions: Record<string, (() => void) | undefined> = {
    "+": () => move({ zoom: ZOOM }),
    "=": () => move({ zoom: ZOOM }),
    "-": () => move({ zoom: 1 / ZOOM }),
    " ": () => togglePlay(moment, clip),
    ",": () => moment.seek(moment.step - 1),
    ".": () => moment.seek(moment.step + 1),
    Home: () => moment.seek(0),
    End: () => moment.seek(Infinity),
    f: nextFrame,
    p: () => pickNext(1),
    P: () => pickNext(-1),
    Escape: () => pickNext(null),
  };
  const arrow = ARROWS[event.key];
  const action = actions[event.key];
  if (event.ctrlKey || event.metaKey || event.altKey || !(arrow ?? action)) return;
  event.preventDefault();
  if (arrow) move(event.shiftKey ? { pan: arrow } : { turn: arrow });
  action?.();
}
