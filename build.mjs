// Builds dist/. With arguments, builds only the entry points whose path contains one of them.
import fs from "node:fs";
import path from "node:path";

// For `npm install --global GIT_URL`, npm runs this in a clone whose dependencies it has put somewhere else.
const { build } = await import("esbuild").catch((cause) => {
  const fix = "in a clone, run `npm ci`; from a git URL, run `npm pack URL` and install the .tgz that it makes";
  throw new Error(`Regraft cannot be built without its dependencies: ${fix}`, { cause });
});

const filters = process.argv.slice(2);
const wanted = (file) => filters.length === 0 || filters.some((filter) => file.includes(filter));
const filesIn = (folder) => fs.readdirSync(folder, { recursive: true }).map((name) => path.join(folder, name));

/** Each file is renamed into place, so that a running daemon never loads half of one. */
async function emit(entryPoints, options) {
  if (entryPoints.length === 0) return;
  const common = { bundle: true, format: "esm", platform: "node", target: "node20", packages: "external" };
  const { outputFiles } = await build({ ...common, ...options, entryPoints, write: false });
  for (const { path: file, contents, text } of outputFiles) {
    fs.mkdirSync(path.dirname(file), { recursive: true });
    fs.writeFileSync(`${file}.${process.pid}`, contents, { mode: text.startsWith("#!") ? 0o755 : 0o644 });
    fs.renameSync(`${file}.${process.pid}`, file);
  }
}

// The package's exports and command, and each `*.entry.ts`, which a thread or a child process starts from.
const isEntry = (file) => /^src\/(cli\/main|(sdk|client|runtime)\/index)\.ts$|\.entry\.ts$/.test(file);
await emit(filesIn("src").filter(isEntry).filter(wanted), {
  outdir: "dist",
  outbase: "src",
  splitting: true,
  chunkNames: "chunks/[name]-[hash]",
  sourcemap: "linked",
  sourcesContent: false,
});

// A bundled plugin is one file that imports the public SDK, so that a run can keep it by hash as it keeps a user's.
const isBundledPlugin = (file) => /^plugins\/_bundled\/[^_/][^/]*\.ts$/.test(file);
await emit(filesIn("plugins").filter(isBundledPlugin).filter(wanted), {
  outdir: "dist/plugins",
  external: ["regraft"],
  tsconfigRaw: {},
});

// The daemon loads all that is there, so what an earlier checkout built must go.
const built = filters.length === 0 ? fs.readdirSync("dist/plugins") : [];
for (const name of built.filter((each) => each.endsWith(".js"))) {
  if (!fs.existsSync(`plugins/_bundled/${path.basename(name, ".js")}.ts`)) fs.rmSync(`dist/plugins/${name}`);
}
