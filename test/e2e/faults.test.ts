import { randomBytes } from "node:crypto";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createProject } from "./project.ts";

const risky = `
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
export default { name: "risky", tools: {
  hog: { run() { const kept = []; for (let i = 0; i < 1000; i++) kept.push(new Array(100_000).fill(i)); return "survived"; } },
  patient: { async run(_, ctx) {
    ctx.log("in");
    for (let i = 0; i < 3000 && !fs.existsSync("go"); i++) await sleep(20);
    return ctx.attempt;
  } },
} };`;

test("a plugin that overflows its heap fails its own step, and a run that shared its process completes", async () => {
  const project = createProject({
    "plugins/risky.js": risky,
    "workflows/hog.yaml": "steps: [{ id: a, tool: hog }]",
    "workflows/patient.yaml": "steps: [{ id: a, tool: patient }]",
  });
  project.env.NODE_OPTIONS = "--max-old-space-size=128";
  await project.serve();
  const bystander = await project.json("run", "patient", "--detach");
  await project.event(bystander.id, "step.log");
  const { error } = await project.json("run", "hog");
  expect(error).toMatchObject({ code: "crashed", message: expect.stringContaining("ran out of memory") });
  project.write("go", "");
  expect((await project.json("runs", "wait", bystander.id)).output).toEqual({ a: 1 });
});

const careless = `
export default { name: "careless", tools: {
  blab: { async run(token, ctx) {
    const fetched = await ctx.secret("OTHER");
    console.log(token, { fetched });
    console.error(Buffer.from(token).toString("base64"));
    ctx.log("x".repeat(8150) + token);
    ctx.progress(fetched, { [token]: ctx.config });
    if (ctx.attempt === 1) throw Object.assign(new Error("x".repeat(8150) + token, { cause: fetched }), { output: token });
    return [token, fetched, ctx.config, ctx.lessons];
  } },
  die: { run(token) { process.stderr.write(token); process.exit(1); } },
} };`;

test("no part of a secret reaches the store, the events or the log, whatever a step does with it", async () => {
  const [token, other] = [randomBytes(60).toString("base64url"), randomBytes(60).toString("base64url")];
  const input = "{{.secrets.TOKEN}}";
  const project = createProject({
    "plugins/careless.js": careless,
    "workflows/w.json": {
      on_failure: "continue",
      memory: "workflow",
      steps: [
        { id: "blab", tool: "blab", input, config: { key: input }, retry_policy: { initial_delay: "0s" } },
        { id: "die", tool: "die", input, depends_on: "blab", at_most_once: true },
        { id: "sh", tool: "shell", input: { script: 'echo "$T"; echo "$T" | base64 >&2; exit 1', env: { T: input } } },
        { id: "misfit", tool: "echo", input, output_schema: { type: "number" } },
        { id: "argv", tool: "exec", input: { command: [input] } },
        { id: "nap", tool: "sleep", input },
        { id: "read", tool: "file", input: { read: input } },
        { id: "url", tool: "http", input: { url: input } },
      ],
    },
  });
  Object.assign(project.env, { REGRAFT_SECRET_TOKEN: token, REGRAFT_SECRET_OTHER: other });
  const daemon = await project.serve();
  const run = await project.json("run", "w");
  expect(run.steps.map((step) => step.error?.code ?? step.output.slice(0, 3))).toEqual([
    ["[secret]", "[secret]", { key: "[secret]" }],
    "outcome_unknown",
    "exit_code",
    "invalid_output",
    "cannot_start",
    "invalid_input",
    "file_not_found",
    "invalid_input",
  ]);
  const events = (await project.cli(["runs", "events", run.id, "--json"])).text;
  const log = (await daemon.kill()).text;
  const data = path.join(project.dir, ".regraft");
  const stored = fs
    .readdirSync(data, { recursive: true, encoding: "utf8" })
    .filter((name) => fs.statSync(path.join(data, name)).isFile())
    .map((name) => fs.readFileSync(path.join(data, name), "latin1"))
    .join();
  const pieces = [token, other, Buffer.from(token).toString("base64")].flatMap((text) => text.match(/.{10}/g) ?? []);
  for (const text of [events, log, stored]) {
    expect(text).toContain("[secret]");
    expect(pieces.filter((piece) => text.includes(piece))).toEqual([]);
  }
});
