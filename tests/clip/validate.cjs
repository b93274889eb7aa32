// Prints what Khronos's validator finds in the glTF file on standard input, as JSON.
const { readFileSync } = require("node:fs");
const { validateBytes } = require("gltf-validator");

validateBytes(new Uint8Array(readFileSync(0)), { maxIssues: 0 }).then((report) =>
  console.log(JSON.stringify(report.issues.messages)),
);
