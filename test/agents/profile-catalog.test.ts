import { describe, expect, test } from "vitest";
import type { Catalog } from "../../src/catalog/catalog.ts";
import { formatProblem } from "../../src/model/errors.ts";
import { folder } from "../catalog/folder.ts";

const ownLlm = `export default { name: "mine", agents: { llm: { run: () => "mine" } } };`;
const configOf = (catalog: Catalog, name: string) => catalog.offer("agent", name)?.preset?.config;
const problems = (catalog: Catalog) => catalog.problems("plugin").map(formatProblem);
const project = (files: Record<string, string>) => folder({ "plugins/mine.ts": ownLlm, ...files });

describe("a profile", () => {
  test("is an agent made of the llm in use, from a file as people save it", async () => {
    const text = "\uFEFFdescription: Reads\r\nmodel: a/b\r\nsystem:\r\ntools: file\r\napprove: { tool: file }\r\n";
    const { catalog } = await (await project({ "plugins/reader.agent.yml": text })).open();
    expect(problems(catalog)).toEqual([]);
    expect(catalog.offer("agent", "reader")).toEqual({
      kind: "agent",
      name: "reader",
      description: "Reads",
      durable: true,
      code: catalog.offer("agent", "llm")?.code,
      preset: { name: "llm", config: { model: "a/b", tools: ["file"], approve: [{ tool: "file" }] } },
    });
  });

  test("overrides its parents' settings, keeps all their rules, and follows their changes", async () => {
    const f = await project({
      "plugins/a.agent.yaml": "extends: b\ntools: []\napprove: []",
      "plugins/b.agent.yaml": "extends: c\nmodel: b/b\napprove: [{ tool: http }]",
      "plugins/c.agent.yaml": "model: c/c\nmax_steps: 3\ntools: [shell]\napprove: [{ tool: shell }]",
    });
    const { catalog, changes } = await f.open();
    const approve = [{ tool: "shell" }, { tool: "http" }];
    expect(configOf(catalog, "a")).toEqual({ model: "b/b", max_steps: 3, tools: [], approve });
    f.write("plugins/c.agent.yaml", "max_steps: 4");
    await catalog.rescan();
    expect(configOf(catalog, "a")).toEqual({ model: "b/b", max_steps: 4, tools: [], approve: [{ tool: "http" }] });
    expect(changes).toContain("loaded plugin a.agent plugins/a.agent.yaml");
  });

  test("keeps its last good version, over a restart too, when it breaks or loses its parent", async () => {
    const f = await project({
      "plugins/base.agent.yaml": "approve: [{ tool: shell }]",
      "plugins/child.agent.yaml": "extends: base\nmax_steps: 2",
    });
    const good = { max_steps: 2, approve: [{ tool: "shell" }] };
    await f.open();
    f.write("plugins/base.agent.yaml", "max_steps: 1\naprove: []");
    let { catalog } = await f.open();
    expect(problems(catalog)).toEqual(['plugins/base.agent.yaml:2:1  unknown key "aprove"\n  did you mean "approve"?']);
    expect(configOf(catalog, "child")).toEqual(good);
    f.remove("plugins/base.agent.yaml");
    await catalog.rescan();
    ({ catalog } = await f.open());
    expect(problems(catalog)).toEqual([
      'plugins/child.agent.yaml:1:10  extends the unknown profile "base"\n  add plugins/base.agent.yaml',
    ]);
    expect([configOf(catalog, "base"), configOf(catalog, "child")]).toEqual([undefined, good]);
    f.write("plugins/base.agent.yaml", "model: x/y");
    await catalog.rescan();
    expect([problems(catalog), configOf(catalog, "child")]).toEqual([[], { model: "x/y", max_steps: 2 }]);
  });

  test("names a cycle, and what hangs from it", async () => {
    const f = await project({
      "plugins/a.agent.yaml": "extends: b",
      "plugins/b.agent.yaml": "extends: c",
      "plugins/c.agent.yaml": "extends: b",
      "plugins/d.agent.yaml": "extends: d",
    });
    const { catalog } = await f.open();
    expect(catalog.problems("plugin").map(({ message }) => message)).toEqual([
      'extends "b", which is not loaded',
      "profiles extend each other in a cycle: b → c → b",
      "profiles extend each other in a cycle: c → b → c",
      "profiles extend each other in a cycle: d → d",
    ]);
    expect(catalog.offer("agent", "a")).toBeUndefined();
  });

  test.each([
    ["max_cost_usd:", "1:14  max_cost_usd is empty"],
    ["approve:", "1:9  approve is empty"],
    ["approve: [{ when: 'true' }]", "1:11  an entry of approve needs tool"],
    ["schema: { type: strng }", "1:1  schema: type must be"],
    ["max_steps: 0", "1:12  max_steps must be a whole number from 1 up"],
    ["", "the file is empty"],
  ])("%j is refused", async (text, message) => {
    const { catalog } = await (await folder({ "plugins/p.agent.yaml": text })).open();
    expect(problems(catalog)).toEqual([expect.stringContaining(message)]);
    expect(catalog.offer("agent", "p")).toBeUndefined();
  });
});

test("any other YAML file in plugins/ is told how to name itself", async () => {
  const { catalog } = await (await folder({ "plugins/coder.yaml": "model: a/b", "plugins/_data.yaml": "a: 1" })).open();
  expect(problems(catalog)).toEqual([expect.stringMatching(/^plugins\/coder.yaml {2}warning.*\n.*coder\.agent\.yaml/)]);
});
