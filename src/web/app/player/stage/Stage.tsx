// The picture, with its camera and whichever part is picked.
import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useMemo, useRef, useState } from "preact/hooks";
import { Vector3 } from "three";
import { useObservable } from "../../observable";
import { useWidth } from "../../parts/size";
import { theme } from "../../shell/theme";
import type { Moment } from "../moment";
import { Key, Picked } from "./captions";
import { Framing, MOTION_FLAGS, type FrameName } from "./framing";
import { followGestures, type Reactions } from "./gestures";
import { KEY_HELP, pressKey } from "./keys";
import { Marks } from "./Marks";
import { layerOf, type Model, type Part } from "./model";
import { Painter, type Picture } from "./painter";
import { Lens, moved, type Move, type View } from "./view";

const FRAME_WORDS = { contact: "Contact", parts: "Parts", scene: "Scene" };
/** The picture is this many of its radii deep, before and behind its centre. */
const REACH_RADII = 30;

function outlineOf(flag: string, step: number, parts: Part[]): Picture["outline"] {
  if (step === 0 || !MOTION_FLAGS.includes(flag)) return null;
  return { parts, step: flag === "TUNNEL" ? step - 1 : 0 };
}

/** Paints at most once for each frame of the screen, and only after a change. */
function usePainter(canvas: HTMLCanvasElement | null, model: Model, picture: Picture): boolean {
  const [painter, setPainter] = useState<Painter | "failed">();
  const [restorations, setRestorations] = useState(0);
  const colours = useObservable(theme);
  useEffect(() => {
    if (!canvas) return;
    try {
      const made = new Painter(canvas, model);
      canvas.addEventListener("webglcontextrestored", () => setRestorations((count) => count + 1));
      setPainter(made);
      return () => made.dispose();
    } catch {
      setPainter("failed");
      return undefined;
    }
  }, [canvas, model]);

  useLayoutEffect(() => {
    if (!canvas || !(painter instanceof Painter) || picture.lens.width === 0) return;
    const request = requestAnimationFrame(() => {
      painter.paint(picture);
      const { view, axes, metresPerPx } = picture.lens;
      const centre = view.centre.clone().add(new Vector3(...model.clip.origin_m));
      // Says what was painted, so that a pixel can be turned back into a place.
      canvas.dataset.painted = JSON.stringify({
        t_s: model.clip.steps[picture.step]?.t_s,
        centre_m: centre.toArray(),
        right: axes.right.toArray(),
        up: axes.up.toArray(),
        m_per_px: metresPerPx,
      });
    });
    return () => cancelAnimationFrame(request);
  }, [canvas, model, painter, picture, colours, restorations]);
  return painter !== "failed";
}

/** The one after `picked` in `parts`. After the last comes none, so that a tap can clear it. */
function following(parts: Part[], picked: Part | undefined): Part | undefined {
  return parts[picked ? parts.indexOf(picked) + 1 : 0];
}

export function Stage({ model, moment }: { model: Model; moment: Moment }): JSX.Element {
  const { clip } = model;
  const { step } = moment;
  const host = useRef<HTMLDivElement>(null);
  const [canvas, setCanvas] = useState<HTMLCanvasElement | null>(null);
  const width = useWidth(host);
  const height = host.current?.clientHeight ?? 1;
  const [frame, setFrame] = useState<FrameName>("parts");
  const [adjusted, setAdjusted] = useState<View | null>(null);
  const [picked, setPicked] = useState<Part>();

  const framing = useMemo(() => new Framing(model), [model]);
  const framed = useMemo(
    () => framing.view(frame, width / height || 1),
    [framing, frame, width, height],
  );
  const picture = useMemo((): Picture => {
    const view = adjusted ?? framed;
    const shift = frame === "scene" ? new Vector3() : framing.shift(step, framed.radiusM);
    return {
      lens: new Lens({ ...view, centre: shift.add(view.centre) }, width, height),
      step,
      reachM: Math.max(REACH_RADII * view.radiusM, framing.extentM),
      outline: outlineOf(clip.flag, step, framing.followed),
      picked,
    };
  }, [adjusted, clip, frame, framed, framing, height, picked, step, width]);
  const canPaint = usePainter(canvas, model, picture);
  model.pose(step);

  const frames: FrameName[] = framing.contact ? ["contact", "parts", "scene"] : ["parts", "scene"];
  const reframe = (name: FrameName): void => {
    moment.stay();
    setFrame(name);
    setAdjusted(null);
  };
  const move = (by: Move): void => {
    moment.stay();
    setAdjusted((view) => moved(new Lens(view ?? framed, width, height), by));
  };
  const pickAmong = (parts: Part[]): void => {
    moment.stay();
    setPicked(following(parts, picked));
  };
  const click: Reactions["click"] = ([x, y]) =>
    pickAmong(model.partsAt(picture.lens, x, y, picture.reachM));
  const nextFrame = (): void =>
    reframe(adjusted ? frame : (frames[(frames.indexOf(frame) + 1) % frames.length] ?? frame));
  const pickNext = (by: number | null): void => {
    const parts = [...model.parts].sort((p, q) => layerOf(q) - layerOf(p));
    if (by === null) setPicked(undefined);
    else pickAmong(by > 0 ? parts : parts.reverse());
  };

  const reactions = useRef<Reactions>({ move, click });
  Object.assign(reactions.current, { move, click });
  useEffect(() => (canvas ? followGestures(canvas, reactions.current) : undefined), [canvas]);

  if (!canPaint) return <p class="no-picture">WebGL failed to start, so there is no 3D view.</p>;
  return (
    <div class="stage" ref={host}>
      <canvas
        ref={setCanvas}
        tabIndex={0}
        role="application"
        aria-label="3D view"
        aria-describedby="stage-keys"
        onKeyDown={(event) => pressKey(event, { clip, moment, move, nextFrame, pickNext })}
      />
      <p id="stage-keys">{KEY_HELP}</p>
      {width > 0 && (
        <Marks
          lens={picture.lens}
          clip={clip}
          step={step}
          trail={framing.trail}
          picked={picked?.part}
        />
      )}
      <Key model={model} step={step} outlinedStep={picture.outline?.step} trail={framing.trail} />
      <div class="switch" role="group" aria-label="Frame">
        {frames.map((name) => (
          <button
            key={name}
            aria-pressed={name === frame && !adjusted}
            onClick={() => reframe(name)}
          >
            {FRAME_WORDS[name]}
          </button>
        ))}
      </div>
      <div class="picked" role="log" aria-label="Picked part">
        {picked && <Picked clip={clip} step={step} part={picked} />}
      </div>
    </div>
  );
}
