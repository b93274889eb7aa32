// Usage: node install.mjs NPM STAMP MANIFEST...
// Installs what bundling needs beside STAMP, so that a build never writes to the source tree.
import { execFileSync } from "node:child_process";
import { copyFileSync, writeFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";

const [npm, stamp, ...manifests] = process.argv.slice(2);
const folder = dirname(stamp);
for (const manifest of manifests) copyFileSync(manifest, join(folder, basename(manifest)));
const options = ["--omit=dev", "--ignore-scripts", "--no-audit", "--no-fund", "--loglevel=error"];
execFileSync(npm, ["ci", ...options], { cwd: folder, stdio: ["ignore", "ignore", "inherit"] });
writeFileSync(stamp, "");
