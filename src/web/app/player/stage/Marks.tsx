// What is drawn over the parts, at a size in pixels: contacts, the trail, a scale and the axes.
import type { JSX } from "preact";
import { Vector3 } from "three";
import { force, length } from "../../format";
import { isAtFault, type Clip, type ClipContact } from "../clip";
import type { Lens } from "./view";

const ARROW_PX = { atFault: 38, other: 16 };
const MOST_LABELS = 4;
/** A label's box, and how far from its contact it stands. */
const LABEL_PX = { perLetter: 6.4, height: 20, out: 64, up: 30 };
const LONGEST_SCALE_PX = 110;
const TRAIL_GAP_PX = 9;
const AXIS_PX = 20;

export function contactWords({ depth_m, force_n }: ClipContact): string {
  const depth = depth_m < 0 ? `${length(-depth_m)} apart` : length(depth_m);
  return force_n === null ? depth : `${depth} · ${force(force_n)}`;
}

interface ContactProps {
  lens: Lens;
  contact: ClipContact;
  strong: boolean;
}

/** A dot, an arrow along the normal, and a bar as long as the contact is deep. */
function Contact({ lens, contact, strong }: ContactProps): JSX.Element {
  const [x, y] = lens.project(new Vector3(...contact.pos_m));
  const [dx, dy] = lens.flatten(new Vector3(...contact.normal));
  const seen = Math.hypot(dx, dy);
  const half = Math.min((seen * Math.max(0, contact.depth_m)) / lens.metresPerPx / 2, 1e4);
  const tip = half + seen * (strong ? ARROW_PX.atFault : ARROW_PX.other);
  const turn = (Math.atan2(dy, dx) * 180) / Math.PI;
  const head = strong ? "m-6 -3.5l6 3.5l-6 3.5" : "m-4 -2l4 2l-4 2";
  return (
    <g
      class={strong ? "contact strong" : "contact"}
      transform={`translate(${x} ${y}) rotate(${turn})`}
    >
      {tip > 8 && <path d={`M0 0H${tip}${head}`} />}
      {half > 3 && <path class="depth" d={`M${-half} -4v8m0 -4H${half}m0 -4v8`} />}
      <circle r={strong ? 3 : 2} />
    </g>
  );
}

/** Each stands out from the middle of the picture, and none repeats or covers another. */
function labelsOf(lens: Lens, contacts: ClipContact[]): JSX.Element[] {
  const placed: { left: number; top: number; width: number }[] = [];
  const said = new Set<string>();
  return contacts.flatMap((contact) => {
    const [x, y] = lens.project(new Vector3(...contact.pos_m));
    const text = contactWords(contact);
    const width = text.length * LABEL_PX.perLetter + 12;
    const outward = x < lens.width / 2 - 1 ? x - LABEL_PX.out - width : x + LABEL_PX.out;
    const left = Math.max(4, Math.min(outward, lens.width - width - 4));
    const top = y - LABEL_PX.up - LABEL_PX.height;
    const covers = placed.some(
      (other) =>
        Math.abs(other.top - top) < LABEL_PX.height + 4 &&
        left < other.left + other.width + 4 &&
        other.left < left + width + 4,
    );
    const inSight = x > 0 && x < lens.width && top > 0 && y < lens.height;
    if (covers || !inSight || said.has(text) || placed.length === MOST_LABELS) return [];
    said.add(text);
    placed.push({ left, top, width });
    return [
      <g class="label" key={placed.length}>
        <path d={`M${x} ${y}L${left > x ? left : left + width} ${top + LABEL_PX.height / 2}`} />
        <rect x={left} y={top} width={width} height={LABEL_PX.height} rx="4" />
        <text x={left + width / 2} y={top + LABEL_PX.height / 2}>
          {text}
        </text>
      </g>,
    ];
  });
}

/** Of contacts that are about as deep, the one furthest from the middle has most room for a label. */
function outermostFirst(lens: Lens, contacts: ClipContact[]): ClipContact[] {
  const depth = (contact: ClipContact): number => Number(contact.depth_m.toPrecision(3));
  const aside = (contact: ClipContact): number =>
    Math.abs(lens.project(new Vector3(...contact.pos_m))[0] - lens.width / 2);
  return [...contacts].sort((p, q) => depth(q) - depth(p) || aside(q) - aside(p));
}

function Trail({ lens, points }: { lens: Lens; points: Vector3[] }): JSX.Element {
  const pixels = points.map((point) => lens.project(point));
  const near = pixels.filter(([x, y]) => Math.hypot(x, y) < 1e5);
  const dots: [number, number][] = [];
  for (const [x, y] of [...near].reverse()) {
    const [lastX, lastY] = dots.at(-1) ?? [Infinity, Infinity];
    if (Math.hypot(x - lastX, y - lastY) > TRAIL_GAP_PX) dots.push([x, y]);
  }
  return (
    <g class="trail">
      <polyline points={near.flat().join(" ")} />
      <path d={dots.map(([x, y]) => `M${x} ${y}h0`).join("")} />
    </g>
  );
}

function Compass({ lens }: { lens: Lens }): JSX.Element {
  const longestM = LONGEST_SCALE_PX * lens.metresPerPx;
  const decade = 10 ** Math.floor(Math.log10(longestM));
  const scaleM = decade * ([5, 2].find((times) => times * decade <= longestM) ?? 1);
  const scalePx = scaleM / lens.metresPerPx;
  return (
    <g class="compass" transform={`translate(${lens.width - 40} ${lens.height - 30})`}>
      <path d={`M-44 10v4h${-scalePx}v-4`} />
      <text class="scale" x={-44 - scalePx / 2} y="4">
        {length(scaleM)}
      </text>
      {["x", "y", "z"].map((name, index) => {
        const [x, y] = lens.flatten(new Vector3().setComponent(index, AXIS_PX));
        return (
          <g key={name}>
            <path d={`M0 0L${x} ${y}`} />
            <text x={1.4 * x} y={1.4 * y}>
              {name}
            </text>
          </g>
        );
      })}
    </g>
  );
}

interface Props {
  lens: Lens;
  clip: Clip;
  step: number;
  trail: Vector3[];
  /** Its contacts stand out, in place of those at fault. */
  picked: string | undefined;
}

export function Marks({ lens, clip, step, trail, picked }: Props): JSX.Element {
  const contacts = clip.steps[step]?.contacts ?? [];
  const isStrong = (contact: ClipContact): boolean =>
    picked === undefined ? isAtFault(clip, contact) : [contact.a, contact.b].includes(picked);
  return (
    <svg class="marks" aria-hidden="true">
      <Trail lens={lens} points={trail.slice(0, step + 1)} />
      {contacts.map((contact, index) => (
        <Contact key={index} lens={lens} contact={contact} strong={isStrong(contact)} />
      ))}
      {labelsOf(lens, outermostFirst(lens, contacts.filter(isStrong)))}
      <Compass lens={lens} />
    </svg>
  );
}
