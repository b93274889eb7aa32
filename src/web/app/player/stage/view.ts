// The camera. It is orthographic, so that one scale holds for the whole picture, and so that the
// same few numbers serve for a 0.1 mm clearance and a 10 m terrain. Z is up, as in the engines.
import { MathUtils, Vector3 } from "three";

const SMALLEST_RADIUS_M = 1e-6;
const LARGEST_RADIUS_M = 1e6;
const TURN_RAD_PER_PX = 0.008;

export interface View {
  centre: Vector3;
  /** The direction in which the eye lies from the centre. */
  azimuthRad: number;
  elevationRad: number;
  /** Half the picture's height. */
  radiusM: number;
}

export interface Axes {
  right: Vector3;
  up: Vector3;
  /** Toward the eye. */
  back: Vector3;
}

export function axesOf(view: Pick<View, "azimuthRad" | "elevationRad">): Axes {
  const [cos, sin] = [Math.cos(view.azimuthRad), Math.sin(view.azimuthRad)];
  const level = Math.cos(view.elevationRad);
  const back = new Vector3(cos * level, sin * level, Math.sin(view.elevationRad));
  const right = new Vector3(-sin, cos, 0);
  return { right, up: back.clone().cross(right), back };
}

/** A view on a canvas. Pixels count from the top left, in CSS's units. */
export class Lens {
  readonly axes: Axes;
  readonly metresPerPx: number;

  constructor(
    readonly view: View,
    readonly width: number,
    readonly height: number,
  ) {
    this.axes = axesOf(view);
    this.metresPerPx = (2 * view.radiusM) / height;
  }

  /** How a direction lies in the picture. */
  flatten(direction: Vector3): [number, number] {
    return [direction.dot(this.axes.right), -direction.dot(this.axes.up)];
  }

  project(point: Vector3): [number, number] {
    const [x, y] = this.flatten(point.clone().sub(this.view.centre));
    return [this.width / 2 + x / this.metresPerPx, this.height / 2 + y / this.metresPerPx];
  }

  /** From the centre to the point that is drawn at a pixel, at the centre's own distance. */
  offsetAt(x: number, y: number): Vector3 {
    return new Vector3()
      .addScaledVector(this.axes.right, (x - this.width / 2) * this.metresPerPx)
      .addScaledVector(this.axes.up, (this.height / 2 - y) * this.metresPerPx);
  }
}

/** What a gesture or a key does to the view, in pixels. */
export interface Move {
  turn?: [number, number];
  pan?: [number, number];
  /** Over 1 is closer. What is at the pixel `about` stays there. */
  zoom?: number;
  about?: [number, number];
}

export function moved(lens: Lens, { turn = [0, 0], pan = [0, 0], zoom = 1, about }: Move): View {
  const { view, width, height } = lens;
  const radiusM = MathUtils.clamp(view.radiusM / zoom, SMALLEST_RADIUS_M, LARGEST_RADIUS_M);
  const centre = view.centre.clone().sub(lens.offsetAt(width / 2 + pan[0], height / 2 + pan[1]));
  if (about) centre.addScaledVector(lens.offsetAt(...about), 1 - radiusM / view.radiusM);
  const elevationRad = view.elevationRad + turn[1] * TURN_RAD_PER_PX;
  return {
    centre,
    radiusM,
    azimuthRad: view.azimuthRad - turn[0] * TURN_RAD_PER_PX,
    elevationRad: MathUtils.clamp(elevationRad, -Math.PI / 2, Math.PI / 2),
  };
}
