import fs from "node:fs";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { expect, test } from "vitest";
import type { Problem } from "../../src/model/errors.ts";
import { hosted } from "./hosted.ts";

const plugin = (body: string) => `export default { name: "p", tools: { it: { run: async () => ${body} } } };`;
const packageAt = (folder: string, value: string) => ({
  [`${folder}/package.json`]: JSON.stringify({ exports: { import: "./esm.mjs", require: "./cjs.cjs" } }),
  [`${folder}/esm.mjs`]: `export default "${value} esm";`,
  [`${folder}/cjs.cjs`]: `module.exports = "${value} cjs";`,
});
const problemsOf = (source: string | Uint8Array, options = {}): Promise<Problem[]> =>
  hosted({ "plugins/p.ts": source }, options)
    .load("plugins/p.ts")
    .then(
      () => [],
      (error) => (expect(error.code).toBe("invalid_plugin"), error.problems),
    );

test("regraft, packages, CommonJS and each file's own location all work", async () => {
  const { load, dir } = hosted({
    ...packageAt("plugins/p/node_modules/@scope/dep", "near"),
    ...packageAt("lib/node_modules/@scope/dep", "far"),
    "lib/far.mjs": `export { default as far } from "@scope/dep"; export const url = import.meta.url;`,
    "plugins/p/old.cjs": `module.exports = [require("@scope/dep"), require("path").basename(__filename)];`,
    "plugins/p/index.ts": `import { parseDuration } from "regraft"; import near from "@scope/dep"; import old from "./old.cjs";
      import { createRequire } from "node:module"; const require = createRequire(import.meta.url);
      import { far, url } from "../../lib/far.mjs";
      ${plugin(`[parseDuration("1s"), near, far, old, url, import.meta.dirname, require.resolve("./old.cjs")]`)}`,
  });
  const { call, bundle } = await load("plugins/p/index.ts");
  expect(await call("it").output()).toEqual([
    1000,
    "near esm",
    "far esm",
    ["near cjs", "old.cjs"],
    pathToFileURL(`${dir}/lib/far.mjs`).href,
    `${dir}/plugins/p`,
    `${dir}/plugins/p/old.cjs`,
  ]);
  const inputs = ["lib/far.mjs", "plugins/p/index.ts", "plugins/p/old.cjs"];
  expect(bundle.inputs.toSorted()).toEqual(inputs.map((input) => path.join(dir, input)));
});

test("a bundle names neither the installation nor the project folder, and runs without its files", async () => {
  const files = { "p.ts": `import { parseDuration } from "regraft"; ${plugin(`parseDuration("2s")`)}` };
  const [first, second, empty] = [hosted(files), hosted(files), hosted()];
  const bundle = await first.host.bundle(path.join(first.dir, "p.ts"));
  expect((await second.host.bundle(path.join(second.dir, "p.ts"))).code).toBe(bundle.code);
  expect(bundle.text).not.toContain(process.cwd());
  empty.stored.set(bundle.code, bundle);
  expect(await empty.caller(bundle.code)("it").output()).toBe(2000);
});

test.each(["", "void import.meta.url;"])("a stack points into the user's file %s", async (extra) => {
  const source = `type A = 1;${extra}\n\nfunction fail(): never {\n  throw new Error("no");\n}\n${plugin("fail()")}`;
  const { load, dir } = hosted({ "plugins/p.ts": source });
  const { stack } = await (await load("plugins/p.ts")).call("it").fault();
  expect(stack).toContain(`${dir}/plugins/p.ts:4:9`);
  expect(stack).not.toContain("dist/");
});

test.each([
  [`// é\nconst é = = 1;`, 2, 11, "Unexpected"],
  [`import.meta.url;\nlet a = ;`, 2, 9, "Unexpected"],
  [`\nimport x from "not-installed"; x();`, 2, 15, "Could not resolve"],
  [`const a: number = 1;\nthrow new Error("no key");`, 2, 7, "it threw while loading: no key"],
  [`export const helper = 1;`, 0, 0, "no default export"],
  [`process.exit(2);`, 0, 0, "exited with code 2"],
  [`setTimeout(() => { throw new Error("boom"); }); await new Promise(() => {});`, 0, 0, "uncaught exception: boom"],
  [Buffer.from("\ufeffexport default {}", "utf16le"), 0, 0, "save it as UTF-8"],
])("%j is a problem at %i:%i", async (source, line, column, message) => {
  expect(await problemsOf(source)).toMatchObject([
    { file: "plugins/p.ts", line, column, message: expect.stringContaining(message) },
  ]);
});

test("a module that never finishes loading is refused", async () => {
  const [problem] = await problemsOf("for (;;);", { patience: { load: 300 } });
  expect(problem?.message).toBe("it did not load within 300ms");
});

test("every fault in a plugin's shape is reported", async () => {
  const problems = await problemsOf(`export default { tols: {}, agents: [], tools: {
    a: () => 1, b: { run() {}, inptu: {} }, c: { run() {}, cpu: true, durable: true },
    d: { run() {}, input: { type: "text" } }, e: { run() {}, templates: { url: "encode" } } } };`);
  const expected = ["needs a name", '"tools"?', 'tool "a" must be an object', '"input"?', "both cpu and durable"];
  expect(problems.map(({ message }) => message)).toEqual(
    [...expected, 'tool "d": input', 'tool "e": templates', "agents must be"].map((part) =>
      expect.stringContaining(part),
    ),
  );
});

test("a bundled plugin runs in this process, and an earlier version of it from its stored bundle", async () => {
  const { host, caller, stored, dir } = hosted();
  const bundled = await host.bundled();
  const { bundle } = bundled.find(({ manifest }) => manifest.kind === "plugin" && manifest.name === "echo")!;
  expect(await caller(bundle.code)("echo", "now").output()).toBe("now");
  expect(fs.existsSync(path.join(dir, ".cache"))).toBe(false);

  const source = `import { z } from "zod"; import "regraft"; ${plugin("z.string().parse('then')")}`;
  stored.set("earlier", { code: "earlier", text: JSON.stringify({ file: "echo.js", source }) });
  expect(await caller("earlier")("it").output()).toBe("then");
});
