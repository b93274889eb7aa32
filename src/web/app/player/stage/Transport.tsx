// Playing, stepping and scrubbing. Only recorded steps are shown: nothing is drawn between two.
import type { JSX } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { seconds } from "../../format";
import type { Clip } from "../clip";
import type { Moment } from "../moment";

const SLOWDOWNS = [1, 10, 100, 1000];
/** The clip starts at the highest speed at which it lasts this long. */
const SHORTEST_SHOWING_S = 1.2;

const ICONS = {
  play: "M4 2.5v11l9.5-5.5z",
  pause: "M3.5 2.5h3v11h-3zm6 0h3v11h-3z",
  back: "M3 3h2v10H3zm10 0v10L5.5 8z",
  on: "M11 3h2v10h-2zM3 3v10l7.5-5z",
};

export function togglePlay({ step, playing, seek, play }: Moment, clip: Clip): void {
  if (playing) seek(step);
  else play(step === clip.steps.length - 1 ? 0 : step);
}

function usePlayback(clip: Clip, moment: Moment, slowdown: number): void {
  const latest = useRef(moment);
  latest.current = moment;
  useEffect(() => {
    if (!moment.playing) return;
    const [startMs, fromS] = [performance.now(), latest.current.timeS];
    const tick = (): void => {
      const { step, playing, play } = latest.current;
      const nowS = fromS + (performance.now() - startMs) / 1000 / slowdown;
      const reached = clip.steps.filter(({ t_s }) => t_s <= nowS).length - 1;
      if (playing && reached > step) play(reached);
      request = requestAnimationFrame(tick);
    };
    let request = requestAnimationFrame(tick);
    return () => cancelAnimationFrame(request);
  }, [clip, moment.playing, slowdown]);
}

interface ButtonProps {
  icon: keyof typeof ICONS;
  label: string;
  onClick: () => void;
}

function IconButton({ icon, label, onClick }: ButtonProps): JSX.Element {
  return (
    <button class="quiet" aria-label={label} title={label} onClick={onClick}>
      <svg viewBox="0 0 16 16" aria-hidden="true">
        <path d={ICONS[icon]} />
      </svg>
    </button>
  );
}

function firstSlowdown({ steps }: Clip): number {
  const durationS = (steps.at(-1)?.t_s ?? 0) - (steps[0]?.t_s ?? 0);
  return SLOWDOWNS.find((times) => times * durationS >= SHORTEST_SHOWING_S) ?? 1000;
}

export function Transport({ clip, moment }: { clip: Clip; moment: Moment }): JSX.Element {
  const { step, timeS, playing, seek } = moment;
  const [slowdown, setSlowdown] = useState(firstSlowdown(clip));
  usePlayback(clip, moment, slowdown);
  const last = clip.steps.length - 1;
  const time = <output aria-live="off">{seconds(timeS)}</output>;
  if (last === 0) return <div class="transport">The clip has one step, at {time}</div>;
  return (
    <div class="transport">
      <IconButton icon="back" label="Step back" onClick={() => seek(step - 1)} />
      <IconButton
        icon={playing ? "pause" : "play"}
        label={playing ? "Pause" : "Play"}
        onClick={() => togglePlay(moment, clip)}
      />
      <IconButton icon="on" label="Step on" onClick={() => seek(step + 1)} />
      <input
        type="range"
        aria-label="Step"
        aria-valuetext={seconds(timeS)}
        max={last}
        value={step}
        onInput={(event) => seek(event.currentTarget.valueAsNumber)}
      />
      {time}
      <select
        aria-label="Speed"
        value={slowdown}
        onChange={(event) => setSlowdown(Number(event.currentTarget.value))}
      >
        {SLOWDOWNS.map((times) => (
          <option key={times} value={times}>
            {times === 1 ? "Real time" : `${times}× slower`}
          </option>
        ))}
      </select>
    </div>
  );
}
