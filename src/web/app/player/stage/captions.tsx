// The words on the picture: what its colours mean, and the part that was picked.
import type { JSX } from "preact";
import { Vector3 } from "three";
import { count, length, seconds, vector } from "../../format";
import { Name } from "../../parts/text";
import { isAboutDepth, type Clip, type ClipContact, type Side } from "../clip";
import { contactWords } from "./Marks";
import type { Model, Part } from "./model";

const MOST_CONTACTS = 4;

function SideKey({ clip, side }: { clip: Clip; side: Side }): JSX.Element | null {
  const [first, ...others] = clip.sides[side];
  if (first === undefined) return null;
  return (
    <li class={`part-${side}`}>
      <Name text={first} />
      {others.length > 0 && <span class="muted">and {count(others.length)} more</span>}
    </li>
  );
}

interface KeyProps {
  model: Model;
  step: number;
  outlinedStep: number | undefined;
  trail: Vector3[];
}

export function Key({ model, step, outlinedStep, trail }: KeyProps): JSX.Element {
  const { clip, parts } = model;
  const solid = (side: Side): boolean =>
    parts.some((part) => part.side === side && part.shape !== "cloth");
  const outlinedS = clip.steps[outlinedStep ?? -1]?.t_s;
  const awayM = trail[outlinedStep ?? -1]?.distanceTo(trail[step] ?? new Vector3());
  const isLost = parts.some(({ lost_from_step = Infinity }) => lost_from_step <= step);
  return (
    <ul class="stage-key" aria-label="Parts at fault">
      <SideKey clip={clip} side="a" />
      <SideKey clip={clip} side="b" />
      {isAboutDepth(clip) && solid("a") && solid("b") && <li class="overlap">overlap</li>}
      {outlinedS !== undefined && (
        <li class="start">
          at {seconds(outlinedS)}, {length(awayM)} away
        </li>
      )}
      {clip.steps[step]?.contacts === null && (
        <li class="remark">Contacts were not recorded at this step.</li>
      )}
      {isLost && <li class="remark">Parts that blew up are shown where they last were.</li>}
    </ul>
  );
}

/** The same contact with `part` as its `a`, so that its normal points away from that part. */
function seenFrom(part: string, contact: ClipContact): ClipContact {
  if (contact.a === part) return contact;
  const [x, y, z] = contact.normal;
  return { ...contact, a: contact.b, b: contact.a, normal: [-x, -y, -z] };
}

/** The model must be posed at the step. */
export function Picked({
  clip,
  step,
  part,
}: {
  clip: Clip;
  step: number;
  part: Part;
}): JSX.Element {
  const at = part.node.position.clone().add(new Vector3(...clip.origin_m));
  const contacts = (clip.steps[step]?.contacts ?? [])
    .filter(({ a, b }) => a === part.part || b === part.part)
    .map((contact) => seenFrom(part.part, contact))
    .sort((p, q) => q.depth_m - p.depth_m);
  return (
    <>
      <b>
        <bdi>{part.part}</bdi>
      </b>
      <span class="muted">
        {part.shape}
        {part.body !== null && (
          <>
            {" "}
            of <bdi>{part.body}</bdi>
          </>
        )}
        {!["cloth", "plane"].includes(part.shape) && `, at ${vector(at.toArray())} m`}
      </span>
      {contacts.slice(0, MOST_CONTACTS).map((contact, index) => (
        <span key={index}>
          ↔ <Name text={contact.b} /> {contactWords(contact)}
          <span class="muted minor"> along {vector(contact.normal)}</span>
        </span>
      ))}
      {contacts.length > MOST_CONTACTS && (
        <span class="muted">and {count(contacts.length - MOST_CONTACTS)} more</span>
      )}
    </>
  );
}
