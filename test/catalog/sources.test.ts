import { expect, test, vi } from "vitest";
import { graph } from "../../src/sdk/index.ts";
import { folder, ids, steps } from "./folder.ts";

const source = (description: string, id = "w") => ({ file: "sent.yaml", text: steps(description, id) });

test("a registered workflow outlives a restart, until it is removed", async () => {
  const project = await folder();
  const first = await project.open();
  for (const description of ["one", "two", "two"]) await first.catalog.register(source(description));
  await first.catalog.register(source("other", "w2"));
  expect(first.changes).toEqual(["loaded workflow w", "loaded workflow w", "loaded workflow w2"]);

  const { catalog } = await project.open();
  expect((await catalog.versions("w")).map(({ workflow }) => workflow.description)).toEqual(["two", "one"]);
  await catalog.remove("w");
  await expect(catalog.remove("w")).rejects.toMatchObject({ code: "unknown_workflow" });
  expect(ids((await project.open()).catalog)).toEqual(["w2"]);
});

test("of many simultaneous versions the latest 100 are listed", async () => {
  const { catalog } = await (await folder()).open();
  await Promise.all(Array.from({ length: 110 }, (_, n) => catalog.register(source(`v${n}`))));
  const versions = await catalog.versions("w");
  expect(versions).toHaveLength(100);
  expect(versions[0]?.workflow).toBe(catalog.workflow("w"));
});

test("a file's id cannot be registered or removed, and a registered id is not taken by a file", async () => {
  const project = await folder({ "workflows/f.yaml": steps("file") });
  const { catalog } = await project.open();
  await expect(catalog.register(source("sent", "f"))).rejects.toMatchObject({ code: "duplicate_id" });
  await expect(catalog.remove("f")).rejects.toMatchObject({ code: "wrong_state" });

  await catalog.register(source("sent"));
  project.write("workflows/w.yaml", steps("file"));
  await catalog.rescan();
  expect([catalog.workflow("w")?.description, catalog.problems("workflow").length]).toEqual(["sent", 1]);
  await catalog.remove("w");
  expect([catalog.workflow("w")?.description, catalog.problems("workflow").length]).toEqual(["file", 0]);
});

test("an unknown name is a warning, with its place and a suggestion", async () => {
  const { catalog } = await (await folder({ "workflows/child.yaml": steps("c") })).open();
  const text =
    "scheduler: priorty\nsteps:\n  - id: a\n    tool: ecko\n  - id: b\n    workflow: chlid\n  - id: c\n    tool: echo\n";
  expect(await catalog.validate({ file: "w.yaml", text })).toMatchObject([
    { line: 1, warning: true, hint: 'did you mean "priority"?' },
    { line: 4, warning: true, message: 'step "a" uses the unknown tool "ecko"', hint: 'did you mean "echo"?' },
    { line: 6, warning: true, hint: 'did you mean "child"?' },
  ]);
});

test("a pinned source has no name, is stored once, and is one object", async () => {
  const project = await folder();
  const { catalog } = await project.open();
  const put = vi.spyOn(project.store, "putValue");
  const [first, second] = await Promise.all([catalog.pin(source("once")), catalog.pin(source("once"))]);
  expect(second).toBe(first);
  expect([put.mock.calls.length, ids(catalog)]).toEqual([1, []]);
  for (let n = 0; n < 300; n++) await catalog.pin(source(`more than the cache holds ${n}`));
  expect(await catalog.definition(first.hash)).toBe(first);
  await expect(catalog.pin({ file: "w.yaml", text: "steps: 3" })).rejects.toMatchObject({ code: "invalid_workflow" });
});

test("an agent's lists and rules are checked for unknown names", async () => {
  const { catalog } = await (await folder({})).open();
  const config = { tools: ["fiel", "http", "llm", "ex*", "{{.input}}"], approve: { tool: "shel" } };
  const problems = await catalog.validate({ file: "w", document: { steps: [{ id: "a", agent_type: "llm", config }] } });
  expect(problems.map(({ hint }) => hint)).toEqual(['did you mean "file"?', 'did you mean "shell"?']);
});

test("a hash that is no definition's is an unknown workflow", async () => {
  const { catalog } = await (await folder()).open();
  for (const hash of ["nothing", catalog.offer("tool", "echo")!.code]) {
    await expect(catalog.definition(hash)).rejects.toMatchObject({ code: "unknown_workflow" });
  }
});

test("an application's modules need no folder, and a clash among them throws", async () => {
  const project = await folder();
  const tools = { mine: { run: () => 1 } };
  const document = { id: "__proto__", steps: [{ id: "a", tool: "mine" }] };
  const modules = [
    { name: "p", tools },
    { name: "s", run: () => 1 },
    graph("g").tool("a", "mine").start("a"),
    document,
  ];
  const { catalog } = await project.open({ dir: undefined, modules });
  expect(ids(catalog)).toEqual(["__proto__", "g", "s"]);
  expect(catalog.offer("tool", "mine")).toBeDefined();
  await expect(project.open({ modules: [...modules, { name: "q", tools }] })).rejects.toThrow(
    'tool "mine" is in both modules[0] and modules[4]',
  );
});
