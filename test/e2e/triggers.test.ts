import { expect, test } from "vitest";
import { createProject } from "./project.ts";

test("across kill -9, each second fires once and each failure is told once, and a command fires nothing", async () => {
  const project = createProject({
    "regraft.yaml": "on_run_failure: { workflow: alert }",
    "workflows/alert.json": { steps: [{ id: "a", tool: "echo" }] },
    "workflows/tick.ts": `export default {
      triggers: [{ cron: "* * * * * *", missed: "all", overlap: "allow", input: "{{ trigger.scheduled_at }}" }],
      limit: { concurrency: 2 },
      run() { throw new Error("no"); },
    };`,
  });
  async function inputsOf(workflow) {
    const { stdout } = await project.cli(["runs", "events", "--type", "workflow.started", "--json"]);
    const events = stdout.split("\n").flatMap((line) => (line ? JSON.parse(line) : []));
    return events
      .filter((event) => event.workflowStarted.workflow === workflow)
      .map((event) => event.workflowStarted.input.value);
  }
  const patiently = { timeout: 20_000, interval: 10 };

  let ticks: string[] = [];
  for (let life = 0; life < 3; life++) {
    const daemon = await project.serve();
    await expect.poll(async () => (await inputsOf("tick")).length, patiently).toBeGreaterThan(ticks.length);
    await daemon.kill();
    ticks = await inputsOf("tick");
  }
  expect(ticks.map((at) => (Date.parse(at) - Date.parse(ticks[0])) / 1000)).toEqual(ticks.map((_, index) => index));
  expect((await project.cli(["workflows"])).stdout).toMatch(/tick +cron "\* \* \* \* \* \*" UTC, next 20/);
  project.write("workflows/nap.json", { steps: [{ id: "a", tool: "sleep", input: "1100ms" }] });
  await project.cli(["run", "nap"]);
  expect(await inputsOf("tick")).toEqual(ticks);

  project.write("workflows/tick.ts", "export default { run() {} };");
  await project.serve();
  await expect.poll(async () => (await inputsOf("alert")).length, patiently).toBe(ticks.length);
  expect(new Set((await inputsOf("alert")).map((input) => input.run_id)).size).toBe(ticks.length);
}, 60_000);
