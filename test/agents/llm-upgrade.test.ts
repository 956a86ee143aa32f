import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createProject, repository } from "../e2e/project.ts";
import { agent, calling } from "./llm-rig.ts";
import { mockModel } from "./mock-model.ts";

test("a parked run keeps its llm through an upgrade of Regraft, and a new run takes the new one", async () => {
  const mock = await mockModel(calling({ name: "echo", input: { said: "hello" } }));
  const workflow = { id: "w", ...agent({ tools: ["echo"], approve: [{ tool: "echo" }] }) };
  const project = createProject({ "regraft.yaml": mock.config, "workflows/w.json": workflow });
  expect((await project.cli(["run", "w"])).code).toBe(3);
  const { interrupts } = await project.json("interrupts");

  const newer = createProject({
    "dist/plugins/llm.js": 'export default { name: "llm", agents: { llm: { run: () => "the new llm" } } };',
  });
  for (const part of ["dist", "package.json"])
    fs.cpSync(path.join(repository, part), path.join(newer.dir, part), { recursive: true, force: false });
  fs.symlinkSync(path.join(repository, "node_modules"), path.join(newer.dir, "node_modules"));
  const regraft = (...args) =>
    project.spawn(process.execPath, [path.join(newer.dir, "dist/cli/main.js"), ...args]).ended;

  expect(await regraft("approve", interrupts[0].id)).toMatchObject({
    code: 0,
    stdout: expect.stringContaining("hello"),
  });
  expect(mock.requests).toHaveLength(2);
  expect((await regraft("run", "w")).stdout).toContain("the new llm");
});
