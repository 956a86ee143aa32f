import fs from "node:fs";
import { expect, test, vi } from "vitest";
import { defaultLimits } from "../../src/model/limits.ts";
import { folder, ids, steps } from "./folder.ts";

test("workflows come from files of each kind, in subfolders too", async () => {
  const project = await folder({
    "workflows/a.yaml": steps("a"),
    "workflows/team/b.YML": steps("b", "b"),
    "workflows/c.json": JSON.stringify({ steps: [{ id: "a", tool: "echo" }] }),
    "workflows/d.ts": `export default { name: "d", async run(): Promise<number> { return 1; } };`,
    "workflows/e.mjs": `import { graph } from "regraft"; export default graph("e").tool("a", "echo").start("a");`,
  });
  const { catalog } = await project.open();
  expect(catalog.problems("workflow")).toEqual([]);
  expect(
    catalog.workflows().map(({ workflow, file }) => `${workflow.id} ${workflow.definition.shape} ${file}`),
  ).toEqual([
    "a steps workflows/a.yaml",
    "b steps workflows/team/b.YML",
    "c steps workflows/c.json",
    "d script workflows/d.ts",
    "e graph workflows/e.mjs",
  ]);
  const script = catalog.workflow("d")!;
  expect(await project.store.value(script.hash)).toBeDefined();
  expect(await project.store.value(script.definition.code!)).toBeDefined();
});

test("private, temporary and package files are left alone", async () => {
  const names = "_a.yaml .b.yaml _c/d.yaml e.d.ts f.yaml~ #g.yaml# h.yaml.tmp node_modules/i/j.json package.json k.md";
  const project = await folder(Object.fromEntries(names.split(" ").map((name) => [`workflows/${name}`, "{{{"])));
  const { catalog } = await project.open();
  expect([ids(catalog), catalog.problems("workflow")]).toEqual([[], []]);
});

test("a link is followed inside the folder, refused outside it, and reported if it leads nowhere", async () => {
  const project = await folder({ "workflows/_data/in.yaml": steps("in"), "workflows-old/out.yaml": steps("out") });
  const links = {
    "in.yaml": "_data/in.yaml",
    "out.yaml": "../workflows-old/out.yaml",
    up: "..",
    loop: ".",
    "no.yaml": "x",
  };
  for (const [name, target] of Object.entries(links)) fs.symlinkSync(target, project.at(`workflows/${name}`));
  const { catalog } = await project.open();
  expect(ids(catalog)).toEqual(["in"]);
  expect(catalog.problems("workflow")).toMatchObject([
    { file: "workflows/no.yaml", message: expect.stringContaining("cannot be read") },
    { file: "workflows/out.yaml", message: "this link leads outside workflows/" },
    { file: "workflows/up", message: "this link leads outside workflows/" },
  ]);
});

test("a broken file is reported once, and its last good version stays across a restart", async () => {
  const project = await folder({ "workflows/w.yaml": steps("good") });
  const first = await project.open();
  project.write("workflows/w.yaml", "steps:\n  - id: a\n    tol: echo\n");
  await first.catalog.rescan();
  await first.catalog.rescan();
  expect(first.changes).toEqual(["failed workflow w workflows/w.yaml"]);

  const { catalog, changes } = await project.open();
  expect(catalog.workflow("w")?.description).toBe("good");
  expect(catalog.problems("workflow")).toContainEqual(expect.objectContaining({ file: "workflows/w.yaml", line: 3 }));
  project.write("workflows/w.yaml", steps("good"));
  await catalog.rescan();
  expect([changes, catalog.problems("workflow")]).toEqual([["loaded workflow w workflows/w.yaml"], []]);
});

test("each of many quick edits of the same size is seen", async () => {
  const project = await folder();
  const { catalog } = await project.open();
  for (let edit = 10; edit < 40; edit++) {
    project.write("workflows/w.yaml", steps(`v${edit}`));
    await catalog.rescan();
    expect(catalog.workflow("w")?.description).toBe(`v${edit}`);
  }
});

test("a moved file keeps its workflow, and a deleted one leaves only its versions", async () => {
  const project = await folder({ "workflows/a.yaml": steps("one", "w") });
  const { catalog, changes } = await project.open();
  const workflow = catalog.workflow("w")!;
  fs.renameSync(project.at("workflows/a.yaml"), project.at("workflows/b.yaml"));
  await catalog.rescan();
  expect(catalog.workflow("w")).toBe(workflow);
  project.remove("workflows");
  await catalog.rescan();
  expect(changes).toEqual(["loaded workflow w workflows/b.yaml", "removed workflow w workflows/b.yaml"]);

  const restarted = (await project.open()).catalog;
  expect(ids(restarted)).toEqual([]);
  expect((await restarted.definition(workflow.hash)).description).toBe("one");
  expect(await restarted.versions("w")).toMatchObject([{ file: "workflows/b.yaml" }]);
});

test("of two files with one id both are named, and the one in use stays until it goes", async () => {
  const project = await folder({ "workflows/z.yaml": steps("first", "w") });
  await project.open();
  project.write("workflows/a.yaml", steps("second", "w"));
  const { catalog } = await project.open();
  expect(catalog.workflow("w")?.description).toBe("first");
  expect(catalog.problems("workflow")).toMatchObject([
    { message: 'workflow "w" is in both workflows/z.yaml and workflows/a.yaml' },
  ]);
  project.remove("workflows/z.yaml");
  await catalog.rescan();
  expect([catalog.workflow("w")?.description, catalog.problems("workflow")]).toEqual(["second", []]);
});

test("versions are listed latest first, each with the time when it was first seen", async () => {
  const project = await folder();
  const { catalog } = await project.open();
  const began = project.clock.now();
  for (const description of ["a", "b", "c", "a"]) {
    project.write("workflows/w.yaml", steps(description));
    await catalog.rescan();
    project.clock.advance(1);
  }
  const versions = await (await project.open()).catalog.versions("w");
  expect(versions.map(({ workflow, createdAt }) => `${workflow.description}${createdAt - began}`)).toEqual([
    "a0",
    "c2",
    "b1",
  ]);
});

test("a lowered limit refuses the file, and leaves what runs have pinned", async () => {
  const project = await folder({ "workflows/w.yaml": steps("w") });
  const { hash } = (await project.open()).catalog.workflow("w")!;
  const { catalog } = await project.open({ limits: { ...defaultLimits, fileBytes: 10 } });
  expect(catalog.problems("workflow")).toMatchObject([{ message: expect.stringContaining("limits.file_bytes") }]);
  expect((await catalog.definition(hash)).id).toBe("w");
});

test("nothing is put into use until the store has it", async () => {
  const project = await folder({ "workflows/w.yaml": steps("old") });
  const { catalog } = await project.open();
  project.write("workflows/w.yaml", steps("new"));
  vi.spyOn(project.store, "putValue").mockRejectedValueOnce(new Error("the disk is full"));
  await expect(catalog.rescan()).rejects.toThrow("the disk is full");
  expect(catalog.workflow("w")?.description).toBe("old");
  await catalog.rescan();
  expect(catalog.workflow("w")?.description).toBe("new");
});
