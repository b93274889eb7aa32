// The parts of an incident.glb, in the engine's axes, and how they are posed at a step.
import {
  AnimationMixer,
  Box3,
  BufferGeometry,
  LineSegments,
  Mesh,
  PlaneGeometry,
  Raycaster,
  Vector3,
  type AnimationAction,
  type Material,
  type Object3D,
} from "three";
import { GLTFLoader } from "three/examples/jsm/loaders/GLTFLoader.js";
import type { Clip, PartFacts } from "../clip";
import type { Lens } from "./view";

/** A rope is picked from this far away. */
const REACH_PX = 4;

export type Shape = Mesh<BufferGeometry, Material> | LineSegments<BufferGeometry, Material>;

export interface Part extends PartFacts {
  /** What is drawn. Cloth and planes have a stand-in for the file's own node. */
  drawn: Shape;
  node: Shape;
}

export function isGround({ shape }: Part): boolean {
  return shape === "plane" || shape === "heightfield";
}

function standIn(node: Shape, shape: string): Shape {
  if (shape === "plane") return new Mesh(new PlaneGeometry(2, 2), node.material);
  if (shape !== "cloth") return node;
  const geometry = node.geometry.clone();
  geometry.morphAttributes = {};
  const Kind = node instanceof Mesh ? Mesh : LineSegments;
  return new Kind(geometry, node.material);
}

/** Done here and not on the GPU, so that bounds and picking follow the cloth too. */
function bakeCloth({ node, drawn }: Part): void {
  const rest = node.geometry.getAttribute("position");
  const baked = drawn.geometry.getAttribute("position");
  const targets = node.geometry.morphAttributes.position ?? [];
  const weights = node.morphTargetInfluences ?? [];
  const target = targets[weights.indexOf(Math.max(...weights))];
  if (!target) return;
  const [vertex, shift] = [new Vector3(), new Vector3()];
  for (let index = 0; index < rest.count; index++) {
    vertex.fromBufferAttribute(rest, index).add(shift.fromBufferAttribute(target, index));
    baked.setXYZ(index, vertex.x, vertex.y, vertex.z);
  }
  baked.needsUpdate = true;
  drawn.geometry.computeBoundingBox();
  drawn.geometry.computeBoundingSphere();
}

/** The corners of a part's own box, where it now is. */
export function cornersOf({ drawn }: Part): Vector3[] {
  if (!drawn.geometry.boundingBox) drawn.geometry.computeBoundingBox();
  const { min, max } = drawn.geometry.boundingBox ?? new Box3();
  const corners = [min.x, max.x].flatMap((x) =>
    [min.y, max.y].flatMap((y) => [min.z, max.z].map((z) => new Vector3(x, y, z))),
  );
  return corners.map((corner) => corner.applyMatrix4(drawn.matrixWorld));
}

export class Model {
  readonly parts: Part[];
  readonly #root: Object3D;
  readonly #action: AnimationAction | undefined;

  private constructor(
    readonly clip: Clip,
    root: Object3D,
    action: AnimationAction | undefined,
  ) {
    this.#root = root;
    this.#action = action?.play();
    this.parts = (root.children as Shape[]).map((node) => {
      const facts = node.userData as PartFacts;
      return { ...facts, node, drawn: standIn(node, facts.shape) };
    });
  }

  static async load(clip: Clip): Promise<Model> {
    const { scene, animations } = await new GLTFLoader().parseAsync(clip.bytes, "");
    const [root = scene] = scene.children;
    // It only turns the engine's axes into glTF's.
    root.quaternion.identity();
    const [animation] = animations;
    const action = animation && new AnimationMixer(root).clipAction(animation);
    return new Model(clip, root, action ?? undefined);
  }

  pose(step: number): void {
    if (this.#action) {
      this.#action.time = this.clip.steps[step]?.time ?? 0;
      this.#action.getMixer().update(0);
    }
    this.#root.updateMatrixWorld();
    for (const part of this.parts) if (part.shape === "cloth") bakeCloth(part);
  }

  /** A plane has no edge, so its stand-in is laid under whatever is looked at. */
  spreadPlanes(centre: Vector3, reachM: number): void {
    for (const { node, drawn } of this.parts.filter(({ shape }) => shape === "plane")) {
      const normal = new Vector3(0, 0, 1).applyQuaternion(node.quaternion);
      const height = centre.clone().sub(node.position).dot(normal);
      drawn.position.copy(centre).addScaledVector(normal, -height);
      drawn.quaternion.copy(node.quaternion);
      drawn.scale.setScalar(reachM);
      drawn.updateMatrixWorld();
    }
  }

  /** The parts that are drawn at a pixel, the uppermost first. */
  partsAt(lens: Lens, x: number, y: number, reachM: number): Part[] {
    const { back } = lens.axes;
    const from = lens.offsetAt(x, y).add(lens.view.centre).addScaledVector(back, reachM);
    const ray = new Raycaster(from, back.clone().negate());
    ray.params.Line.threshold = REACH_PX * lens.metresPerPx;
    const hits = this.parts.flatMap((part) => {
      const [hit] = ray.intersectObject(part.drawn, false);
      return hit ? [{ part, distance: hit.distance }] : [];
    });
    hits.sort((p, q) => layerOf(q.part) - layerOf(p.part) || p.distance - q.distance);
    return hits.map(({ part }) => part);
  }
}

/** Each layer is drawn over the one before, so that nothing hides a part at fault. */
export function layerOf(part: Part): number {
  const height = part.side ? { b: 1, a: 2 }[part.side] : 0;
  return isGround(part) ? height : 3 + height;
}
