import type { JSX } from "preact";
import { useEffect, useLayoutEffect, useState } from "preact/hooks";
import { Copyable } from "../../parts/Copyable";
import { Empty } from "../../parts/layout";
import { Missing } from "../../parts/Missing";
import { helpLink, route } from "../../route";
import { useTitle } from "../../shell/title";
import type { Block, Span } from "./pages";

const plain = (spans: Span[]): string => spans.map(({ text }) => text).join("");

function span({ text, style, topic, anchor }: Span): JSX.Element | string {
  const Style = style;
  const styled = Style ? <Style>{text}</Style> : text;
  return topic ? <a href={helpLink(topic, anchor)}>{styled}</a> : styled;
}

function table([head = [], ...rows]: Span[][][]): JSX.Element {
  return (
    <div class="table-scroll">
      <table>
        <thead>
          <tr>
            {head.map((cell) => (
              <th scope="col">{cell.map(span)}</th>
            ))}
          </tr>
        </thead>
        <tbody>
          {rows.map((row) => (
            <tr>
              {row.map((cell) => (
                <td>{cell.map(span)}</td>
              ))}
            </tr>
          ))}
        </tbody>
      </table>
    </div>
  );
}

/** Commands that are shown with their output cannot be pasted whole. */
function code(text: string): JSX.Element {
  if (!text.startsWith("$ ")) return <Copyable label="Example" text={text} />;
  return (
    <div class="copyable">
      <pre>
        <code>{text}</code>
      </pre>
    </div>
  );
}

function block({ kind, spans, marker = "", anchor = "", rows = [] }: Block): JSX.Element {
  switch (kind) {
    case "heading": {
      const Heading = (["h1", "h2"] as const)[marker.length - 1] ?? "h3";
      return <Heading id={anchor}>{spans.map(span)}</Heading>;
    }
    case "paragraph":
      return <p>{spans.map(span)}</p>;
    case "item":
      return (
        <p class="item" data-marker={marker.replace("-", "•")}>
          <span>{spans.map(span)}</span>
        </p>
      );
    case "code":
      return code(plain(spans));
    case "table":
      return table(rows);
  }
}

function Page({ blocks }: { blocks: Block[] }): JSX.Element {
  useTitle(plain(blocks[0]?.spans ?? []));
  const anchor = route.value.query.get("at");
  useLayoutEffect(() => {
    if (anchor) document.getElementById(anchor)?.scrollIntoView();
  }, [anchor]);
  return <article class="card manual">{blocks.map(block)}</article>;
}

export function ManualView({ topic }: { topic: string }): JSX.Element {
  const [pages, setPages] = useState<Map<string, Block[]> | "failed">();
  useEffect(() => {
    import("./pages").then(
      (chunk) => setPages(chunk.pages),
      () => setPages("failed"),
    );
  }, []);
  if (pages === undefined) return <p class="empty loading">Loading…</p>;
  if (pages === "failed") return <Empty>The manual could not be loaded. Reload the page.</Empty>;
  const blocks = pages.get(topic);
  return blocks ? <Page blocks={blocks} /> : <Missing message="The manual has no such page." />;
}
