// Mouse and touch on the picture: a drag turns it, two fingers or the right button pan it, a wheel
// or a pinch zooms, and a click picks.
import type { Move } from "./view";

/** A press that travels no further than this is a click. */
const CLICK_PX = 5;
const ZOOM_PER_WHEEL_PX = 0.0015;
const PX_PER_WHEEL_LINE = 30;

type Pixel = [number, number];

export interface Reactions {
  move: (move: Move) => void;
  click: (at: Pixel) => void;
}

function pinch(from: Pixel, to: Pixel, other: Pixel): Move {
  const span = ([x, y]: Pixel): number => Math.max(1, Math.hypot(x - other[0], y - other[1]));
  return {
    pan: [(to[0] - from[0]) / 2, (to[1] - from[1]) / 2],
    zoom: span(to) / span(from),
    about: [(to[0] + other[0]) / 2, (to[1] + other[1]) / 2],
  };
}

/** Returns the function that stops it. */
export function followGestures(element: HTMLElement, react: Reactions): () => void {
  const pressed = new Map<number, Pixel>();
  let travelledPx = 0;
  const pixelOf = (event: MouseEvent): Pixel => {
    const { left, top } = element.getBoundingClientRect();
    return [event.clientX - left, event.clientY - top];
  };

  const press = (event: PointerEvent): void => {
    element.setPointerCapture(event.pointerId);
    travelledPx = pressed.size === 0 && event.button === 0 ? 0 : Infinity;
    pressed.set(event.pointerId, pixelOf(event));
  };
  const drag = (event: PointerEvent): void => {
    const from = pressed.get(event.pointerId);
    if (!from) return;
    const to = pixelOf(event);
    const by: Pixel = [to[0] - from[0], to[1] - from[1]];
    pressed.set(event.pointerId, to);
    travelledPx += Math.hypot(...by);
    if (travelledPx <= CLICK_PX) return;
    const other = [...pressed.values()].find((pixel) => pixel !== to);
    if (other) react.move(pinch(from, to, other));
    else if (event.shiftKey || event.buttons !== 1) react.move({ pan: by });
    else react.move({ turn: by });
  };
  const release = (event: PointerEvent): void => {
    const wasPressed = pressed.delete(event.pointerId);
    if (wasPressed && travelledPx <= CLICK_PX) react.click(pixelOf(event));
  };
  const wheel = (event: WheelEvent): void => {
    event.preventDefault();
    const byPx = event.deltaY * (event.deltaMode === 0 ? 1 : PX_PER_WHEEL_LINE);
    react.move({ zoom: Math.exp(-byPx * ZOOM_PER_WHEEL_PX), about: pixelOf(event) });
  };

  const controller = new AbortController();
  const options = { signal: controller.signal, passive: false };
  element.addEventListener("pointerdown", press, options);
  element.addEventListener("pointermove", drag, options);
  element.addEventListener("pointerup", release, options);
  element.addEventListener("pointercancel", (event) => pressed.delete(event.pointerId), options);
  element.addEventListener("wheel", wheel, options);
  element.addEventListener("contextmenu", (event) => event.preventDefault(), options);
  return () => controller.abort();
}
