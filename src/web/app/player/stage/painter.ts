// Draws one picture of a model when asked. Nothing here runs between pictures.
import {
  EdgesGeometry,
  LinearSRGBColorSpace,
  LineSegments,
  Mesh,
  OrthographicCamera,
  Scene,
  WebGLRenderer,
  type BufferGeometry,
  type Material,
} from "three";
import { faultContacts, isAboutDepth } from "../clip";
import { Materials, type Finish } from "./materials";
import { isGround, layerOf, type Model, type Part, type Shape } from "./model";
import type { Lens } from "./view";

/** Faces that meet at less than this have no edge drawn between them. */
const CREASE_DEG = 12;
/** Each pair's overlap costs several passes. */
const MOST_OVERLAPS = 4;
const MOST_PIXEL_RATIO = 2;
const OPACITY = { a: 0.55, b: 0.28, other: 0.18 };

export interface Picture {
  lens: Lens;
  step: number;
  /** How far in front of the view's centre, and behind it, things are drawn. */
  reachM: number;
  /** Parts that are also outlined where they were at another step. */
  outline: { parts: Part[]; step: number } | null;
  picked: Part | undefined;
}

function finishOf(part: Part, lens: Lens): Finish {
  const colour = `part-${part.side ?? "other"}`;
  const opacity = OPACITY[part.side ?? "other"];
  if (!isGround(part)) return { colour, opacity, rim: 0.45 };
  const { radiusM } = lens.view;
  const cellM = 10 ** Math.round(Math.log10(radiusM / 2.5));
  if (part.shape === "heightfield") return { colour, opacity, cellM };
  return { colour, opacity: opacity / 2, cellM, horizonM: 3.2 * radiusM };
}

/** The pairs of solids at fault that may overlap at this step. */
function overlapping(model: Model, step: number): [Shape, Shape][] {
  const { clip, parts } = model;
  if (!isAboutDepth(clip)) return [];
  const names = [...faultContacts(clip, step), ...faultContacts(clip, clip.steps.length - 1)].map(
    ({ a, b }) => [a, b].sort(),
  );
  // Parts that tunnel may never have a contact.
  if (clip.sides.a.size === 1 && clip.sides.b.size === 1) {
    names.push([...clip.sides.a, ...clip.sides.b].sort());
  }
  const solids = parts.filter(({ shape }) => shape !== "cloth");
  const pairs = [...new Map(names.map((pair) => [JSON.stringify(pair), pair])).values()];
  return pairs.slice(0, MOST_OVERLAPS).flatMap((pair): [Shape, Shape][] => {
    const [a, b] = pair.map((name) => solids.find(({ part }) => part === name));
    return a && b ? [[a.drawn, b.drawn]] : [];
  });
}

export class Painter {
  readonly #renderer: WebGLRenderer;
  readonly #camera = new OrthographicCamera();
  readonly #sheet = new Scene();
  readonly #materials = new Materials();
  readonly #creases = new Map<BufferGeometry, EdgesGeometry>();
  readonly #model: Model;

  constructor(canvas: HTMLCanvasElement, model: Model) {
    // The buffer is kept, so that the picture can be copied and printed.
    const options = { antialias: true, alpha: true, stencil: true, preserveDrawingBuffer: true };
    this.#renderer = new WebGLRenderer({ canvas, ...options });
    this.#renderer.outputColorSpace = LinearSRGBColorSpace;
    this.#renderer.autoClear = false;
    this.#renderer.setClearAlpha(0);
    this.#model = model;
  }

  dispose(): void {
    this.#renderer.dispose();
    this.#renderer.forceContextLoss();
  }

  paint({ lens, step, reachM, outline, picked }: Picture): void {
    const model = this.#model;
    this.#aim(lens, reachM);
    this.#renderer.clear();
    if (outline) {
      model.pose(outline.step);
      this.#layer(outline.parts, { colour: "text", opacity: 0, rim: 0.7 }, 0.45);
    }
    model.pose(step);
    model.spreadPlanes(lens.view.centre, reachM);
    const groups = new Map<string, Part[]>();
    for (const part of [...model.parts].sort((p, q) => layerOf(p) - layerOf(q))) {
      const key = `${layerOf(part)} ${part.shape === "plane"}`;
      groups.set(key, [...(groups.get(key) ?? []), part]);
    }
    for (const [first, ...others] of groups.values()) {
      if (!first) continue;
      const strength = first.side ? 0.9 : 0.3;
      this.#layer([first, ...others], finishOf(first, lens), strength / (others.length + 1) ** 0.3);
    }
    for (const [a, b] of overlapping(model, step)) {
      this.#inside(a, b);
      this.#inside(b, a);
    }
    if (picked) {
      const { cellM, horizonM } = finishOf(picked, lens);
      this.#layer([picked], { colour: "text", opacity: 0.1, rim: 0.8, cellM, horizonM }, 1);
    }
  }

  #aim({ view, axes, width, height }: Lens, reachM: number): void {
    const ratio = Math.min(devicePixelRatio, MOST_PIXEL_RATIO);
    const { domElement } = this.#renderer;
    const [across, down] = [Math.floor(width * ratio), Math.floor(height * ratio)];
    if (domElement.width !== across || domElement.height !== down) {
      this.#renderer.setSize(across, down, false);
    }
    const camera = this.#camera;
    camera.top = view.radiusM;
    camera.right = (view.radiusM * width) / height;
    [camera.bottom, camera.left] = [-camera.top, -camera.right];
    [camera.near, camera.far] = [-reachM, reachM];
    camera.updateProjectionMatrix();
    camera.position.copy(view.centre);
    camera.setRotationFromMatrix(camera.matrix.makeBasis(axes.right, axes.up, axes.back));
  }

  #draw(shapes: Shape[], material: Material): void {
    if (shapes.length === 0) return;
    // Not `add`, which would take them from the model.
    this.#sheet.children = shapes;
    this.#sheet.overrideMaterial = material;
    this.#renderer.render(this.#sheet, this.#camera);
  }

  /** Only its nearest surface is drawn, so that many parts together stay see-through. */
  #layer(parts: Part[], finish: Finish, edgeOpacity: number): void {
    const surfaces = parts.filter(({ drawn }) => drawn instanceof Mesh);
    const cloth = surfaces.filter(({ shape }) => shape === "cloth");
    const edge = { ...finish, opacity: edgeOpacity };
    const shapesOf = (some: Part[]): Shape[] => some.map(({ drawn }) => drawn);
    this.#renderer.clearDepth();
    this.#draw(shapesOf(surfaces), this.#materials.depth());
    this.#draw(shapesOf(surfaces), this.#materials.surface(finish));
    this.#draw(shapesOf(cloth), this.#materials.line({ ...edge, opacity: edgeOpacity / 2 }, true));
    this.#draw(
      parts.flatMap((part) => this.#edgesOf(part)),
      this.#materials.line(edge),
    );
  }

  #edgesOf(part: Part): Shape[] {
    const { drawn, shape } = part;
    if (drawn instanceof LineSegments) return [drawn];
    if (!["box", "cylinder", "mesh"].includes(shape)) return [];
    const { geometry, material, matrixWorld } = drawn;
    const creases = this.#creases.get(geometry) ?? new EdgesGeometry(geometry, CREASE_DEG);
    this.#creases.set(geometry, creases);
    const edges = new LineSegments(creases, material);
    edges.matrixAutoUpdate = false;
    edges.matrix.copy(matrixWorld);
    edges.matrixWorldNeedsUpdate = true;
    return [edges];
  }

  /** Marks the surface of `shape` where it is inside `other`, which a ray has entered but not left. */
  #inside(shape: Shape, other: Shape): void {
    const materials = this.#materials;
    this.#renderer.clear(false, true, true);
    this.#draw([shape], materials.depth());
    this.#draw([other], materials.entering);
    this.#draw([other], materials.leaving);
    this.#draw([shape], materials.surface({ colour: "overlap", opacity: 0.8 }, true));
  }
}
