// SPDX-License-Identifier: GPL-2.0-or-later
// node build.mjs OUTPUT: writes the whole page as one file. The same sources give the same bytes.
import { createHash } from "node:crypto";
import { readdirSync, readFileSync, renameSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { fileURLToPath } from "node:url";
import { build } from "esbuild";

const MAX_BYTES = 2_000_000;
const here = dirname(fileURLToPath(import.meta.url));
/** The folders of the packages whose code is in the page. */
const packages = new Set();

/**
 * @param {string} entry
 * @param {Record<string, string>} define
 */
async function bundle(entry, define = {}) {
  const { outputFiles, metafile } = await build({
    absWorkingDir: here,
    entryPoints: [entry],
    target: ["chrome110", "firefox115", "safari16"],
    bundle: true,
    minify: true,
    legalComments: "none",
    metafile: true,
    write: false,
    define,
  });
  for (const input of Object.keys(metafile.inputs)) {
    const folder = input.match(/^.*node_modules\/(@[^/]+\/)?[^/]+/);
    if (folder) packages.add(folder[0]);
  }
  return outputFiles[0].text;
}

/** @param {string} folder */
function notice(folder) {
  const path = join(here, folder);
  const { name, version } = JSON.parse(readFileSync(join(path, "package.json"), "utf8"));
  const licence = readdirSync(path).find((file) => file.startsWith("LICENSE"));
  if (!licence) throw new Error(`${name} has no licence file to include`);
  return `${name} ${version}\n\n${readFileSync(join(path, licence), "utf8").trim()}`;
}

/** @param {string} text */
function pin(text) {
  return `'sha256-${createHash("sha256").update(text).digest("base64")}'`;
}

const output = process.argv[2];
if (!output) throw new Error("usage: node build.mjs OUTPUT");

// The worker is a string inside the script, so the script's hash pins it too.
const worker = await bundle("src/worker/main.ts");
const script = await bundle("src/ui/main.tsx", { WORKER_SOURCE: JSON.stringify(worker) });
const style = await bundle("src/ui/style.css");
const licences = [...packages].sort().map(notice).join("\n\n\n");
if (/<!--|<\/script/i.test(script) || /--!?>/.test(licences)) {
  throw new Error("the script or a licence holds text that would break out of its place in HTML");
}
const policy = [
  "default-src 'none'",
  `script-src ${pin(script)} 'wasm-unsafe-eval'`,
  `style-src ${pin(style)}`,
  "worker-src blob:",
  "img-src blob: data:",
  "form-action 'none'",
  "base-uri 'none'",
].join("; ");

/** @type {Record<string, string>} */
const parts = { policy, style, script, licences };
const template = readFileSync(join(here, "src/ui/page.html"), "utf8");
const page = template.replace(/@(\w+)@/g, (_, name) => parts[name]);
if (Buffer.byteLength(page) >= MAX_BYTES) throw new Error(`the page exceeds ${MAX_BYTES} bytes`);
writeFileSync(`${output}.new`, page);
renameSync(`${output}.new`, output);
