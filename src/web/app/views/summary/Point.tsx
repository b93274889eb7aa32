import type { ComponentChildren, JSX } from "preact";
import type { Status } from "../../api/types";

interface Props {
  /** What kind of thing it is, such as a flag. */
  label: ComponentChildren;
  status?: Status;
  detail?: ComponentChildren;
  link?: [href: string, text: string];
  children: ComponentChildren;
}

/** One line of the overview. */
export function Point({ label, status, detail, link, children }: Props): JSX.Element {
  const body = (
    <>
      <span class="point-label">{label}</span>
      <span class="point-text">
        <span class="sentence">{children}</span>
        {detail && <span class="muted">{detail}</span>}
      </span>
    </>
  );
  if (!link) return <div class={`point ${status ?? ""}`}>{body}</div>;
  return (
    <a class={`point ${status ?? ""}`} href={link[0]}>
      {body}
      <span class="go minor">{link[1]} ›</span>
    </a>
  );
}

/** The first sentence of the daemon's words is its answer, and the rest are the grounds. */
export function answerAndGrounds(summary: string): [string, string] {
  const [answer = "", ...grounds] = summary.split(/(?<=\.)(?= )/);
  return [answer, grounds.join("")];
}
