import { expect, test, vi } from "vitest";
import { gatherTime, patience } from "../../src/catalog/folders.ts";
import { folder, nextChange, plugin, settle, steps } from "./folder.ts";

const importer = `import { text } from "./_text.ts"; export default { name: "p", tools: { t: { description: text, run: () => 1 } } };`;

test("a plugin is a file or a folder with an index, and anything else in its place is explained", async () => {
  const project = await folder({
    "plugins/a.ts": plugin("a", { one: "1" }),
    "plugins/b/index.mjs": plugin("b", { two: "2" }),
    "plugins/b/part.mjs": "export {};",
    "plugins/c/main.ts": "export {};",
    "plugins/d.cjs": "",
    "plugins/e.ts": `export default { name: "e", async run() {} };`,
  });
  const { catalog } = await project.open();
  expect(catalog.plugins().flatMap(({ file }) => file || [])).toEqual(["plugins/a.ts", "plugins/b/index.mjs"]);
  expect(catalog.problems("plugin")).toMatchObject([
    { file: "plugins/c", warning: true },
    { file: "plugins/d.cjs", warning: true },
    { file: "plugins/e.ts", hint: "move it to workflows/" },
  ]);
  for (const { code } of catalog.plugins()) expect(await project.store.value(code)).toBeDefined();
});

test("a change to an imported file reloads its importer, and retires the old version", async () => {
  const project = await folder({ "plugins/p.ts": importer, "plugins/_text.ts": `export const text = "old";` });
  const { catalog, calls } = await project.open();
  const old = catalog.offer("tool", "t")!;
  project.write("plugins/_text.ts", "export const text = ;");
  await catalog.rescan();
  expect(catalog.problems("plugin")).toMatchObject([{ file: "plugins/_text.ts", line: 1 }]);
  expect([catalog.offer("tool", "t"), calls.retire.mock.calls]).toEqual([old, []]);
  project.write("plugins/_text.ts", `export const text = "new";`);
  await catalog.rescan();
  expect([catalog.offer("tool", "t")?.description, calls.retire.mock.calls]).toEqual(["new", [[old.code]]]);
});

test("a plugin loads once the file that it lacked appears", async () => {
  const project = await folder({ "plugins/p.ts": importer });
  await settle();
  const { catalog } = await project.open();
  expect(catalog.offer("tool", "t")).toBeUndefined();
  project.write("plugins/_text.ts", `export const text = "here";`);
  await catalog.rescan();
  expect(catalog.offer("tool", "t")?.description).toBe("here");
});

test("a plugin's last good version stays across a restart", async () => {
  const project = await folder({ "plugins/p.ts": plugin("p", { t: "good" }) });
  await project.open();
  project.write("plugins/p.ts", `throw new Error("not today");`);
  const { catalog } = await project.open();
  expect(catalog.offer("tool", "t")?.description).toBe("good");
  expect(catalog.problems("plugin")).toMatchObject([
    { file: "plugins/p.ts", message: expect.stringContaining("not today") },
  ]);
});

test("an unchanged project starts and rescans with no build, no process and no write", async () => {
  const project = await folder({
    "plugins/p.ts": plugin("p", { t: "t" }),
    "workflows/s.ts": `export default { name: "s", async run() {} };`,
    "workflows/w.yaml": steps("w"),
  });
  await settle();
  const before = (await project.open()).catalog;
  const writes = [vi.spyOn(project.store, "putValue"), vi.spyOn(project.store, "putRecord")];
  const { catalog, calls, changes } = await project.open();
  await catalog.rescan();
  for (const spy of [calls.bundle, calls.inspect, ...writes]) expect(spy).not.toHaveBeenCalled();
  expect([catalog.plugins(), changes]).toEqual([before.plugins(), []]);
  expect(catalog.workflows().map(({ workflow }) => workflow.hash)).toEqual(
    before.workflows().map(({ workflow }) => workflow.hash),
  );
});

test("a user's offer overrides a bundled one until it is deleted", async () => {
  const project = await folder({ "plugins/mine.ts": plugin("mine", { echo: "mine" }) });
  const { catalog } = await project.open();
  const offering = () => catalog.plugins().filter(({ offers }) => offers.some(({ name }) => name === "echo"));
  expect([offering(), catalog.problems("plugin")]).toMatchObject([[{ name: "mine" }], []]);
  expect(catalog.offer("tool", "echo")?.description).toBe("mine");
  project.remove("plugins/mine.ts");
  await catalog.rescan();
  expect(offering()).toMatchObject([{ file: "", code: catalog.offer("tool", "echo")?.code }]);
});

test("a name that two plugins claim stays with the one that had it", async () => {
  const project = await folder({ "plugins/z.ts": plugin("z", { shared: "z" }) });
  const { catalog } = await project.open();
  project.write("plugins/a.ts", plugin("a", { shared: "a", own: "a" }));
  project.write("plugins/copy.ts", plugin("z", { copied: "copy" }));
  await catalog.rescan();
  expect(["shared", "own", "copied"].map((name) => catalog.offer("tool", name)?.description)).toEqual([
    "z",
    "a",
    undefined,
  ]);
  expect(catalog.problems("plugin").map(({ message }) => message)).toEqual([
    'tool "shared" is in both plugins/z.ts and plugins/a.ts',
    'plugin "z" is in both plugins/z.ts and plugins/copy.ts',
  ]);
});

test("a slow plugin holds up no other file, is reported, and takes effect when it is done", async () => {
  const project = await folder();
  const { catalog, calls } = await project.open();
  const waits = `import fs from "node:fs";
    while (!fs.existsSync(${JSON.stringify(project.at("go"))})) await new Promise((done) => setTimeout(done, 10));`;
  project.write("plugins/slow.mjs", waits + plugin("slow", { late: "late" }));
  project.write("workflows/w.yaml", steps("w"));
  await settle();
  const rescanned = catalog.rescan();
  await vi.waitUntil(() => calls.inspect.mock.calls.length > 0, 20_000);

  const loaded = nextChange(catalog, { type: "loaded", name: "w" });
  project.clock.advance(gatherTime);
  await loaded;
  project.clock.advance(patience);
  await rescanned;
  expect(catalog.problems("plugin")).toMatchObject([{ file: "plugins/slow.mjs", message: "still loading after 10 s" }]);

  project.write("go", "");
  await nextChange(catalog, { type: "loaded", name: "slow" });
  expect([catalog.offer("tool", "late")?.description, catalog.problems("plugin")]).toEqual(["late", []]);
});
