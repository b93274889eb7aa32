// Usage: node embed.mjs OUTPUT.c DEPFILE MANUAL.json
// Bundles the dashboard with the packages installed beside OUTPUT.c, as the table in assets.h.
import { Buffer } from "node:buffer";
import { readFileSync, writeFileSync } from "node:fs";
import { createRequire } from "node:module";
import { basename, dirname, extname, join, resolve } from "node:path";
import { fileURLToPath } from "node:url";

const CONTENT_TYPES = {
  ".css": "text/css; charset=utf-8",
  ".html": "text/html; charset=utf-8",
  ".js": "text/javascript; charset=utf-8",
  ".svg": "image/svg+xml",
};

const PACKAGE = /node_modules\/([^/]+)/;

const [output, depfile, manual] = process.argv.slice(2);
const app = join(dirname(fileURLToPath(import.meta.url)), "app");
const folder = resolve(dirname(output));
const esbuild = createRequire(resolve(output))("esbuild");
const notice = (name) =>
  `/*! Includes ${name}.\n\n${readFileSync(join(folder, "node_modules", name, "LICENSE"), "utf8")}*/`;

const flagTable = join(app, "..", "..", "health", "flag_table.h");
const FLAG_ROW = /X\((\w+), \d+, (\w+),[^"]*\.meaning = ((?:"(?:\\.|[^"\\])*"\s*)+)/g;

function readFlags() {
  const text = readFileSync(flagTable, "utf8").replaceAll("\\\n", "");
  const flags = [...text.matchAll(FLAG_ROW)].map(([, name, status, literals]) => {
    const meaning = JSON.parse(literals.replace(/"\s+"/g, ""));
    return [name, { status, meaning: meaning[0].toUpperCase() + meaning.slice(1) }];
  });
  if (flags.length !== text.match(/X\(\w+,\s*\d/g).length) {
    throw new Error(`${flagTable}: each row must give .meaning as its first text`);
  }
  const having = (wanted) => flags.filter(([, { status }]) => status === wanted);
  return Object.fromEntries([...having("INVALID"), ...having("DEGRADED")]);
}

const bundle = await esbuild.build({
  entryPoints: [
    { in: join(app, "main.tsx"), out: "app" },
    { in: join(app, "styles", "main.css"), out: "app" },
    join(app, "index.html"),
    join(app, "icon.svg"),
  ],
  loader: { ".html": "copy", ".svg": "copy" },
  // An alias resolves from the working folder, never from what the linter installed in the source.
  absWorkingDir: folder,
  alias: { preact: "preact", three: "three", uplot: "uplot" },
  define: {
    FLAG_TABLE: JSON.stringify(readFlags()),
    MANUAL_JSON: JSON.stringify(readFileSync(manual, "utf8")),
  },
  bundle: true,
  // What is imported with import() becomes a chunk, which a page loads only if it gets that far.
  splitting: true,
  format: "esm",
  legalComments: "none",
  minify: true,
  target: "es2022",
  outdir: folder,
  write: false,
  metafile: true,
  logLevel: "warning",
});

/** A file's bytes, after the licence of each package that is in it. */
function withNotices({ path, contents }) {
  const sources = Object.keys(bundle.metafile.outputs[basename(path)].inputs);
  const packages = new Set(sources.flatMap((source) => PACKAGE.exec(source)?.[1] ?? []));
  return Buffer.concat([Buffer.from([...packages].map(notice).join("")), contents]);
}

/** A compiler reads a string far faster than a list of numbers. */
function stringLiteral(bytes) {
  const octal = (char) => `\\${char.charCodeAt(0).toString(8).padStart(3, "0")}`;
  const lines = bytes.toString("latin1").match(/.{1,1000}/gs) ?? [""];
  return lines.map((line) => `"${line.replace(/[^ -~]|["?\\]/g, octal)}"`).join("\n");
}

const arrays = bundle.outputFiles.map(
  (file, index) =>
    `static const unsigned char file${index}[] =\n${stringLiteral(withNotices(file))};\n`,
);
const rows = bundle.outputFiles.map(({ path }, index) => {
  const route = `/${basename(path)}`.replace("/index.html", "/");
  return `    {"${route}", "${CONTENT_TYPES[extname(path)]}", file${index}, sizeof file${index} - 1},\n`;
});
writeFileSync(
  output,
  `#include "web/assets.h"\n${arrays.join("")}` +
    `const struct web_asset web_assets[] = {\n${rows.join("")}};\n` +
    `const size_t web_asset_count = ${rows.length};\n`,
);

const escape = (path) => resolve(folder, path).replaceAll(" ", "\\ ");
// What `define` adds is listed as an input too, but is not a file.
const inputs = Object.keys(bundle.metafile.inputs).filter(
  (path) => !path.includes("node_modules") && !path.startsWith("<"),
);
inputs.push(flagTable);
writeFileSync(depfile, `${output}: ${inputs.map(escape).join(" ")}\n`);
