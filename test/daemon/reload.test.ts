import { expect, test } from "vitest";
import { toJournal } from "../../src/daemon/journal.ts";
import { createProject } from "../e2e/project.ts";

const files = {
  "regraft.yaml": "plugins: { greet: { word: old } }",
  "plugins/greet.mjs": `let word;
    export default { name: "greet", setup: (config) => void (word = config.word), tools: {
      greet: { run: () => word ?? "none" },
      busy: { run: (_, ctx) => new Promise(() => ctx.log("busy")) } } };`,
  "workflows/greet.json": { output: "{{.a}}", steps: [{ id: "a", tool: "greet" }] },
  "workflows/busy.json": { steps: [{ id: "a", tool: "busy" }] },
  "workflows/ask.json": { steps: [{ id: "a", tool: "model", input: { prompt: "hi", model: "absent/m" } }] },
};

test("SIGHUP applies what it can, names what needs a restart, and keeps the old settings if the new are wrong", async () => {
  const project = createProject(files);
  const daemon = await project.serve();
  const greeting = async () => (await project.json("run", "greet")).output;
  const providers = async () => (await project.json("run", "ask")).error.message;
  const busy = await project.json("run", "busy", "--detach");
  await project.event(busy.id, "step.log");
  expect(await greeting()).toBe("old");
  expect(await providers()).not.toContain("added");

  project.write("regraft.yaml", "plugins: { greet: { word: new } }\nlog_levl: warn");
  daemon.child.kill("SIGHUP");
  await daemon.prints(/old configuration stays: regraft.yaml:2:1 .*log_levl.*"rescanned"/s);
  expect(await greeting()).toBe("old");

  const added = "providers: { added: { type: openai } }";
  project.write("regraft.yaml", `plugins: { greet: { word: new } }\n${added}\nlimits: { run_nodes: 9 }\ngrpc: 1`);
  daemon.child.kill("SIGHUP");
  await daemon.prints(/"a restart is needed to change limits".*"reloaded"/s);
  expect(await greeting()).toBe("new");
  expect(await providers()).toContain("added");

  project.write("regraft.yaml", "log_level: warn\nstop_grace: 1ms\ninsecure: true");
  daemon.child.kill("SIGHUP");
  await daemon.prints(/"a restart is needed to change insecure"/);
  expect(await greeting()).toBe("none");
  const began = Date.now();
  const { code, text } = await daemon.kill("SIGTERM");
  expect([code, text.includes('"stopping"')]).toEqual([0, false]);
  expect(Date.now() - began).toBeLessThan(20_000);
});

test("in the journal, every line of a record has its priority and none has a time", () => {
  const record = {
    level: 50,
    time: 1,
    pid: 2,
    run: "wf_1",
    file: "a b",
    err: { stack: "Error: x\n<0>y" },
    msg: "failed",
  };
  expect(toJournal(JSON.stringify(record))).toBe('<3>failed run=wf_1 file="a b"\n<3>Error: x\n<3><0>y\n');
});
