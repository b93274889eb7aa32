// The step of a clip that the picture and the chart show. The URL holds its time, as `t`.
import { useEffect, useState } from "preact/hooks";
import { route, setParams, type Params } from "../route";
import { nearestStep, type Clip } from "./clip";

/** Browsers limit how often a page may rewrite its URL. */
const URL_DELAY_MS = 150;

export interface Moment {
  step: number;
  /** The time of `step`. */
  timeS: number;
  playing: boolean;
  /** Goes there and pauses. */
  seek: (step: number) => void;
  /** Goes there and plays, unless that is the end. */
  play: (step: number) => void;
  /** Keeps the page on this clip, whatever a live world does next. */
  stay: () => void;
}

interface Choice {
  clip: Clip;
  step: number;
  playing: boolean;
}

/** `pin` is what else the URL needs, to lead back to this clip. */
export function useMoment(clip: Clip | undefined, pin: Params): Moment {
  const [choice, setChoice] = useState<Choice | null>(null);
  const last = (clip?.steps.length ?? 0) - 1;
  const asked = Number.parseFloat(route.value.query.get("t") ?? "");
  const linked = clip && Number.isFinite(asked) ? nearestStep(clip, asked) : last;
  const chosen = choice?.clip === clip ? choice : null;
  const step = chosen?.step ?? linked;
  const timeS = clip?.steps[step]?.t_s ?? NaN;

  // A choice is the page's own only until the URL has it.
  useEffect(() => {
    if (!chosen || chosen.playing) return;
    const { path } = route.value;
    const timer = setTimeout(() => {
      if (route.value.path !== path) return;
      setParams({ t: Number(timeS.toFixed(9)) });
      setChoice((now) => (now === chosen ? null : now));
    }, URL_DELAY_MS);
    return () => clearTimeout(timer);
  }, [chosen, timeS]);

  const stay = (): void => {
    const isMissing = ([key, value]: [string, Params[string]]): boolean =>
      value !== null && route.value.query.get(key) !== String(value);
    if (Object.entries(pin).some(isMissing)) setParams(pin);
  };
  const choose = (wanted: number, playing: boolean): void => {
    if (!clip) return;
    stay();
    const within = Math.max(0, Math.min(wanted, last));
    setChoice({ clip, step: within, playing: playing && within < last });
  };
  return {
    step,
    timeS,
    playing: chosen?.playing ?? false,
    seek: (wanted) => choose(wanted, false),
    play: (wanted) => choose(wanted, true),
    stay,
  };
}
