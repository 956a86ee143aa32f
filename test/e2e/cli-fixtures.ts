import { type InProcess, inProcess } from "../cli/in-process.ts";
import { createProject, type Content, type Project } from "./project.ts";

/** `hold` ends once the file that it is given exists, `flaky` fails until then, and both note each start in `starts`. */
const plugin = `
import fs from "node:fs";
import { setTimeout as sleep } from "node:timers/promises";
const begin = (ctx) => { fs.appendFileSync(ctx.workDir + "/starts", ctx.stepId + "\\n"); ctx.log("began"); };
export default { name: "fixtures", tools: {
  hold: { async run(file, ctx) {
    begin(ctx);
    for (let tries = 0; tries < 2500 && !fs.existsSync(ctx.workDir + "/" + file); tries++) await sleep(20, 0, { signal: ctx.signal });
    return "released";
  } },
  flaky: { run(file, ctx) {
    begin(ctx);
    if (!fs.existsSync(ctx.workDir + "/" + file)) throw new Error("no " + file + " yet");
    return "mended";
  } },
} };`;

export const echo = (id: string, fields: object = {}): object => ({ id, tool: "echo", input: id, ...fields });
export const gated = {
  output: "{{.ship}}",
  steps: [echo("ship", { input: "shipped", interrupt: { message: "Ship it?" } })],
};
export const held = { output: "{{.a}}", steps: [{ id: "a", tool: "hold", input: "go" }] };
export const mirror = { output: "{{.a}}", steps: [{ id: "a", tool: "echo" }] };

export const runIdPattern = /wf_[\da-f-]{36}/;

/** A project with the one workflow `w`. The fixtures' plugin is there if the workflow uses it. */
export function projectWith(workflow: object, files: Record<string, Content> = {}): Project {
  const needsPlugin = /"(hold|flaky)"/.test(JSON.stringify(workflow));
  return createProject({
    "workflows/w.json": workflow,
    ...(needsPlugin && { "plugins/fixtures.mjs": plugin }),
    ...files,
  });
}

/** These run `cli`, `json` and `serve` inside the test's process. */
export const localProject = (files?: Record<string, Content>): InProcess => inProcess(createProject(files));
export const localWith = (workflow: object, files?: Record<string, Content>): InProcess =>
  inProcess(projectWith(workflow, files));

/** The words after `regraft` of the first suggested command that begins with `start`. */
export function suggested(text: string, start: string): string[] {
  const [, words] = new RegExp(`regraft (${start}[^\\r\\n]*)`).exec(text) ?? [];
  if (words === undefined) throw new Error(`"regraft ${start}" is not suggested in:\n${text}`);
  return words.split(" ");
}
