// The entry to the 3D chunk. Nothing outside this folder may import three.js.
import type { JSX } from "preact";
import { useEffect, useState } from "preact/hooks";
import type { Clip } from "../clip";
import type { Moment } from "../moment";
import { Model } from "./model";
import { Stage } from "./Stage";
import { Transport } from "./Transport";

export function Player({ clip, moment }: { clip: Clip; moment: Moment }): JSX.Element {
  const [model, setModel] = useState<Model | "failed">();
  useEffect(() => {
    Model.load(clip).then(setModel, () => setModel("failed"));
  }, [clip]);

  if (model === "failed") return <p class="no-picture">No 3D view: the clip cannot be read.</p>;
  if (model?.clip !== clip) return <div class="player waiting" />;
  return (
    <div class="player">
      <Stage model={model} moment={moment} />
      <Transport clip={clip} moment={moment} />
    </div>
  );
}
