// Where the camera starts: on the parts at fault, on their deepest contact, or on everything.
import { Box3, MathUtils, Vector3 } from "three";
import { faultContacts } from "../clip";
import { cornersOf, isGround, type Model, type Part } from "./model";
import { axesOf, type View } from "./view";

/** Of the two sides, the larger is framed whole only if it is at most this many times the other. */
const LARGEST_SIZE_RATIO = 3.5;
/** Parts that have spread this many times as wide have blown up, and are framed as they were. */
const BLOWN_UP_RATIO = 8;
/** The picture's size, over that of what it frames. */
const MARGIN = { tight: 1.2, both: 1.4, alone: 2.3 };
/** A close-up's radius, in depths of its contact. */
const CLOSE_UP_DEPTHS = 8;
/** The followed part may stray this share of the radius before the camera goes with it. */
const SLACK = 0.5;
const ASLANT_DEG = 16;
const FROM_ABOVE = { azimuthRad: MathUtils.degToRad(-60), elevationRad: MathUtils.degToRad(28) };

/** A part is framed with the rest of its body, if that is at most this many times as large. */
const LARGEST_BODY_RATIO = 15;

/** These are about how a part moved, so its earlier place is outlined too. */
export const MOTION_FLAGS = ["TUNNEL", "CREEP", "LIMIT_OVERRUN", "JOINT_GAP"];

export type FrameName = "contact" | "parts" | "scene";

function boxOf(points: Vector3[]): Box3 {
  return new Box3().setFromPoints(points);
}

function sizeOf(parts: Part[]): number {
  return boxOf(parts.flatMap(cornersOf)).getSize(new Vector3()).length();
}

function sideOf(model: Model, side: string): Part[] {
  return model.parts.filter((part) => part.side === side && !isGround(part));
}

/** The smaller side first. Without a part at fault, it is all that moves. */
function subjectsOf(model: Model): Part[][] {
  const sides = [sideOf(model, "a"), sideOf(model, "b")].filter((parts) => parts.length > 0);
  const moving = model.parts.filter((part) => part.moves && !isGround(part));
  if (sides.length === 0) return [moving.length > 0 ? moving : model.parts];
  return sides.sort((p, q) => sizeOf(p) - sizeOf(q));
}

/** Their centre at each step. It leaves the model at the last. */
function trailOf(model: Model, parts: Part[]): Vector3[] {
  return model.clip.steps.map((_, step) => {
    model.pose(step);
    return boxOf(parts.flatMap(cornersOf)).getCenter(new Vector3());
  });
}

function travelOf(trail: Vector3[]): number {
  return boxOf(trail).getSize(new Vector3()).length();
}

type Direction = Pick<View, "azimuthRad" | "elevationRad">;

/** Square to a line but for `aslantDeg`, so that what happens along it is seen side on. */
function directionAcross(line: Vector3, aslantDeg: number): Direction {
  const isUpright = Math.hypot(line.x, line.y) <= Math.abs(line.z) / 2;
  if (isUpright) {
    return { azimuthRad: MathUtils.degToRad(-60), elevationRad: MathUtils.degToRad(aslantDeg) };
  }
  // Of the two sides to look from, this is the one from which x runs to the right.
  const square = Math.atan(line.y / line.x) - Math.PI / 2;
  const azimuthRad = square + MathUtils.degToRad(aslantDeg);
  return { azimuthRad, elevationRad: MathUtils.degToRad(ASLANT_DEG) };
}

/** The direction in which a part is thinnest. */
function acrossWall(wall: Part): Vector3 {
  const [origin = new Vector3(), ...corners] = cornersOf(wall);
  const edges = [0, 1, 3].map((index) => (corners[index] ?? origin).clone().sub(origin));
  const [, first = origin, second = origin] = edges.sort((p, q) => p.length() - q.length());
  return first.cross(second);
}

export class Framing {
  /** The parts that the camera keeps in sight, and their centre at each step. */
  readonly followed: Part[];
  readonly trail: Vector3[];
  /** How wide the parts at fault are, together. */
  readonly extentM: number;
  readonly #model: Model;
  readonly #step: number;

  constructor(model: Model) {
    const last = model.clip.steps.length - 1;
    model.pose(0);
    const subjects = subjectsOf(model);
    const [smaller = []] = subjects;
    const firstSize = sizeOf(smaller);
    this.extentM = subjects.reduce((sum, parts) => sum + sizeOf(parts), 0);
    const paths = subjects.map((parts) => ({ parts, trail: trailOf(model, parts) }));
    // Where the fault is a motion, it is the side that went furthest that matters.
    const byMotion = [...paths].sort((p, q) => travelOf(q.trail) - travelOf(p.trail));
    const [followed] = MOTION_FLAGS.includes(model.clip.flag) ? byMotion : paths;
    this.followed = followed?.parts ?? [];
    this.trail = followed?.trail ?? [];
    this.#model = model;
    this.#step = sizeOf(smaller) > BLOWN_UP_RATIO * firstSize ? 0 : last;
  }

  /** The depth and place of the deepest contact at fault, if there is one. */
  get contact(): { at: Vector3; normal: Vector3; depthM: number } | undefined {
    const [deepest] = faultContacts(this.#model.clip, this.#step);
    if (!deepest || deepest.depth_m <= 0) return undefined;
    const [at, normal] = [new Vector3(...deepest.pos_m), new Vector3(...deepest.normal)];
    return { at, normal, depthM: deepest.depth_m };
  }

  /** `aspect` is the picture's width over its height. */
  view(name: FrameName, aspect: number): View {
    const { contact } = this;
    this.#model.pose(this.#step);
    if (name === "contact" && contact) {
      const widestM = this.view("parts", aspect).radiusM / 2;
      const radiusM = Math.min(CLOSE_UP_DEPTHS * contact.depthM, widestM);
      return {
        ...directionAcross(contact.normal, 0),
        elevationRad: 0,
        centre: contact.at,
        radiusM,
      };
    }
    const direction = name === "scene" ? FROM_ABOVE : this.#sideOn();
    const [points, margin] = name === "scene" ? this.#everything() : this.#atFault();
    const centre = boxOf(points).getCenter(new Vector3());
    const { right, up } = axesOf(direction);
    const reach = (point: Vector3): number => {
      const offset = point.clone().sub(centre);
      return Math.max(Math.abs(offset.dot(right)) / aspect, Math.abs(offset.dot(up)));
    };
    const radiusM = points.reduce((most, point) => Math.max(most, reach(point)), 0);
    return { ...direction, centre, radiusM: margin * radiusM || 1 };
  }

  /** How far the camera has gone with the followed parts. A slow slide must not move it. */
  shift(step: number, radiusM: number): Vector3 {
    const [now = new Vector3(), framed = now] = [this.trail[step], this.trail[this.#step]];
    const strayed = now.clone().sub(framed);
    return strayed.sub(strayed.clone().clampLength(0, SLACK * radiusM));
  }

  /** A wall is seen edge on, since nothing else shows which side of it a part is. */
  #sideOn(): Direction {
    const { clip, parts } = this.#model;
    const wall =
      parts.find((part) => part.side && isGround(part)) ?? subjectsOf(this.#model)[1]?.[0];
    if (clip.flag === "TUNNEL" && wall) return directionAcross(acrossWall(wall), 0);
    return directionAcross(this.contact?.normal ?? new Vector3(), ASLANT_DEG);
  }

  /** Where a part that tunnelled was before it did. In a blow-up, that could be anywhere. */
  #approach(): Vector3[] {
    const steps = this.#model.clip.flag === "TUNNEL" ? 2 : 0;
    return this.trail.slice(Math.max(0, this.#step - steps), this.#step + 1);
  }

  /** The two ends of the deepest contact. For a buried part, one is on the surface far above it. */
  #depthEnds(): Vector3[] {
    if (!this.contact) return [];
    const { at, normal, depthM } = this.contact;
    return [-0.5, 0.5].map((share) => at.clone().addScaledVector(normal, share * depthM));
  }

  #everything(): [Vector3[], number] {
    const bounded = this.#model.parts.filter(({ shape }) => shape !== "plane");
    return [
      [...bounded.flatMap(cornersOf), ...this.#approach(), ...this.#depthEnds()],
      MARGIN.tight,
    ];
  }

  #atFault(): [Vector3[], number] {
    const [smaller = [], larger] = subjectsOf(this.#model);
    const points = [...smaller.flatMap(cornersOf), ...this.#depthEnds()];
    if (smaller[0] === this.followed[0]) points.push(...this.#approach());
    if (larger && sizeOf(larger) <= LARGEST_SIZE_RATIO * sizeOf(smaller)) {
      return [[...points, ...larger.flatMap(cornersOf)], MARGIN.both];
    }
    const body = this.#model.parts.filter((part) => part.moves && part.body === smaller[0]?.body);
    const bodyRatio = sizeOf(body) / sizeOf(smaller);
    if (bodyRatio > MARGIN.alone && bodyRatio <= LARGEST_BODY_RATIO) {
      // Mirrored, so that the part at fault stays in the middle.
      const twiceMiddle = boxOf(points).getCenter(new Vector3()).multiplyScalar(2);
      const corners = body.flatMap(cornersOf);
      const mirrored = corners.map((corner) => twiceMiddle.clone().sub(corner));
      return [[...points, ...corners, ...mirrored], 1];
    }
    return [points, smaller.some((part) => part.side) ? MARGIN.alone : MARGIN.both];
  }
}
