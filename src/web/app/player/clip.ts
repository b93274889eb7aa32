// What an incident.glb says beside its geometry, as proto/clip.md lays it out. Reading this needs no
// 3D code, so the depth chart has it even without WebGL.
import { useEffect, useState } from "preact/hooks";
import { getBytes, Refusal } from "../api/client";
import type { Resource } from "../api/resource";

const RETRY_MS = 2000;
/** In a GLB file, where the JSON chunk's length is, and where its text begins. */
const JSON_LENGTH_AT = 12;
const JSON_AT = 20;

/** In the engine's axes. A position is relative to the clip's `origin_m`. */
export type Triple = [number, number, number];
export type Side = "a" | "b";

export interface PartFacts {
  part: string;
  body: string | null;
  shape: string;
  moves: boolean;
  /** Only if it is at fault. */
  side?: Side;
  lost_from_step?: number;
}

export interface ClipContact {
  a: string;
  b: string;
  pos_m: Triple;
  normal: Triple;
  depth_m: number;
  force_n: number | null;
}

export interface Step {
  t_s: number;
  /** In the animation. */
  time: number;
  depth_m: number | null;
  /** Null if they were not recorded. */
  contacts: ClipContact[] | null;
}

interface SceneFacts {
  flag: string;
  origin_m: Triple;
  /** The last is the one that raised the flag. */
  steps: Step[];
}

export interface Clip extends SceneFacts {
  bytes: ArrayBuffer;
  /** The names of the parts at fault. */
  sides: Record<Side, Set<string>>;
}

interface Gltf {
  scenes: [{ extras: SceneFacts }];
  nodes: { extras?: PartFacts }[];
}

function readClip(bytes: ArrayBuffer): Clip {
  const size = new DataView(bytes).getUint32(JSON_LENGTH_AT, true);
  const gltf = JSON.parse(new TextDecoder().decode(new Uint8Array(bytes, JSON_AT, size))) as Gltf;
  const sides = { a: new Set<string>(), b: new Set<string>() };
  for (const { extras } of gltf.nodes) if (extras?.side) sides[extras.side].add(extras.part);
  return { ...gltf.scenes[0].extras, bytes, sides };
}

/** A clip never changes, so it is fetched once. */
export function useClip(path: string | null): Resource<Clip> {
  const [answer, setAnswer] = useState<Resource<Clip> & { path?: string }>({});
  useEffect(() => {
    if (path === null) return;
    const controller = new AbortController();
    let retry: number | undefined;
    const load = async (): Promise<void> => {
      try {
        setAnswer({ path, data: readClip(await getBytes(path, controller.signal)) });
      } catch (error) {
        if (controller.signal.aborted) return;
        if (error instanceof Refusal) setAnswer({ path, refusal: error });
        if (error instanceof Refusal && error.status < 500) return;
        retry = setTimeout(() => void load(), RETRY_MS);
      }
    };
    void load();
    return () => {
      controller.abort();
      clearTimeout(retry);
    };
  }, [path]);
  return answer.path === path ? answer : {};
}

/** Whether it is between the two sides, or is a contact of the only side that there is. */
export function isAtFault({ sides }: Clip, { a, b }: ClipContact): boolean {
  if (sides.b.size === 0) return sides.a.has(a) || sides.a.has(b);
  return (sides.a.has(a) && sides.b.has(b)) || (sides.a.has(b) && sides.b.has(a));
}

/** A step's contacts between the parts at fault, deepest first. */
export function faultContacts(clip: Clip, step: number): ClipContact[] {
  const contacts = clip.steps[step]?.contacts ?? [];
  return contacts.filter((each) => isAtFault(clip, each)).sort((x, y) => y.depth_m - x.depth_m);
}

/** Under any other flag, such as CREEP, an overlap is not what is wrong. */
export function isAboutDepth({ flag }: Clip): boolean {
  return /^(PEN_|FIT_|START_PEN|FAST_CONTACT|TUNNEL)/.test(flag);
}

export function nearestStep({ steps }: Clip, timeS: number): number {
  const distances = steps.map((step) => Math.abs(step.t_s - timeS));
  return distances.lastIndexOf(Math.min(...distances));
}
