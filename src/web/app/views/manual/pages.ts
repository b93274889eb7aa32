// The manual, as src/manual/pages.py reads it. This is a chunk of its own, for its size.
export interface Span {
  text: string;
  style?: "code" | "strong";
  topic?: string;
  anchor?: string;
}

export interface Block {
  kind: "heading" | "paragraph" | "item" | "code" | "table";
  spans: Span[];
  marker?: string;
  anchor?: string;
  rows?: Span[][][];
}

/** embed.mjs puts it into the bundle. */
declare const MANUAL_JSON: string;

export const pages = new Map(Object.entries(JSON.parse(MANUAL_JSON) as Record<string, Block[]>));
