import { expect, test } from "vitest";
import { createProject, type Daemon } from "./project.ts";

/** Each execution makes a stamp of its own, and notes it with the stamp that it was handed. */
const plugin = `
import { randomUUID } from "node:crypto";
import { appendFileSync } from "node:fs";
export default {
  name: "stamps",
  tools: {
    stamp: {
      run({ log, after }, { runId, stepId, idempotencyKey }) {
        const stamp = randomUUID();
        appendFileSync(log, JSON.stringify({ runId, stepId, idempotencyKey, after, stamp }) + "\\n");
        return stamp;
      },
    },
  },
};`;

const chain = ["a", "b", "c", "d"];
const runsPerLife = 120;
const clients = 16;

async function call(daemon: Daemon, method: string, body: object) {
  const response = await daemon.request(`/regraft.v1.RunService/${method}`, {
    method: "POST",
    body: JSON.stringify(body),
  });
  const answer: any = await response.json();
  if (!response.ok) throw new Error(JSON.stringify(answer));
  return answer.run;
}

test("after kill -9 under load, every acknowledged run ends right and no recorded step runs again", async () => {
  const project = createProject({ "plugins/stamps.mjs": plugin });
  const log = project.write("stamps.log", "");
  project.write("workflows/w.json", {
    output: Object.fromEntries([...chain, "input"].map((id) => [id, `{{.${id}}}`])),
    steps: chain.map((id, index) => ({
      id,
      tool: "stamp",
      depends_on: chain.slice(0, index),
      input: { log, after: index > 0 ? `{{.${chain[index - 1]}}}` : null },
      ...(id === "c" && { limit: { concurrency: 4 } }),
    })),
  });
  const start = (daemon: Daemon, input: number, wait = false) =>
    call(daemon, "StartRun", { workflow: "w", input, idempotencyKey: `${input}`, wait });

  const acknowledged = new Map<number, string>();
  let asked = 0;
  let seed = 2030;
  for (let life = 0; life < 4; life++) {
    const daemon = await project.serve();
    const warm = asked++;
    acknowledged.set(warm, (await start(daemon, warm, true)).id);
    seed = (seed * 48_271) % 2_147_483_647;
    const killAt = acknowledged.size + 40 + (seed % 40);
    const last = asked + runsPerLife;
    const client = async () => {
      while (asked < last) {
        const input = asked++;
        acknowledged.set(input, (await start(daemon, input)).id);
        if (acknowledged.size === killAt) daemon.child.kill("SIGKILL");
      }
    };
    await Promise.allSettled(Array.from({ length: clients }, client));
    await daemon.kill();
    expect(acknowledged.size).toBeGreaterThanOrEqual(killAt);
  }

  const daemon = await project.serve();
  const runs = await Promise.all(Array.from({ length: asked }, (_, input) => start(daemon, input, true)));
  for (const [input, id] of acknowledged) expect(runs[input].id).toBe(id);
  const executions = project
    .read("stamps.log")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));
  expect(new Set(executions.map(({ runId }) => runId)).size).toBe(asked);

  for (const [input, run] of runs.entries()) {
    expect(run).toMatchObject({ status: "RUN_STATUS_COMPLETED", output: { input } });
    for (const [index, id] of chain.entries()) {
      const own = executions.filter(({ runId, stepId }) => runId === run.id && stepId === id);
      // The recorded execution is the last, and every execution was handed its predecessor's recorded stamp.
      expect(own.at(-1).stamp).toBe(run.output[id]);
      expect([...new Set(own.map(({ after }) => after))]).toEqual([run.output[chain[index - 1] ?? ""] ?? null]);
      expect(new Set(own.map(({ idempotencyKey }) => idempotencyKey)).size).toBe(1);
      expect(run.steps[index].attempts).toBe(1);
    }
  }
});
