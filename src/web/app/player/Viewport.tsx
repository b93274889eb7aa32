// The door to the 3D code, which is a chunk of its own and loads only if it can draw something.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Resource } from "../api/resource";
import type { Clip } from "./clip";
import type { Moment } from "./moment";
import type { Player } from "./stage/Player";

let hasWebGl: boolean | undefined;

function canDraw(): boolean {
  if (hasWebGl === undefined) {
    const context = document.createElement("canvas").getContext("webgl2");
    hasWebGl = context !== null;
    context?.getExtension("WEBGL_lose_context")?.loseContext();
  }
  return hasWebGl;
}

export function Viewport({ clip, moment }: { clip: Resource<Clip>; moment: Moment }): JSX.Element {
  const [code, setCode] = useState<{ Player: typeof Player } | "failed">();
  useEffect(() => {
    if (canDraw()) import("./stage/Player").then(setCode, () => setCode("failed"));
  }, []);

  if (clip.refusal) return <p class="no-picture">No 3D view: {clip.refusal.message}.</p>;
  if (!canDraw()) {
    return (
      <p class="no-picture">
        This browser has no WebGL, so it cannot draw the 3D view. You can still download
        incident.glb and open it in Blender or any glTF viewer.
      </p>
    );
  }
  if (code === "failed") {
    return <p class="no-picture">The 3D view did not load. Reload the page to try again.</p>;
  }
  if (!code || !clip.data) {
    return (
      <div class="player waiting">
        <p class="loading">Loading the 3D view…</p>
      </div>
    );
  }
  return <code.Player clip={clip.data} moment={moment} />;
}
