import { mockModel } from "../agents/mock-model.ts";
import { parkRun, serveFiles } from "../api/served.ts";

/** A daemon that has done a little of everything. */
export async function busyDaemon() {
  const model = await mockModel(() => ({ text: "hi", inputTokens: 30, outputTokens: 10 }));
  const served = await serveFiles({
    "regraft.yaml": { ...model.config, prices: { "local/small": { input: 1000, output: 2000 } } },
    "workflows/ask.json": { steps: [{ id: "a", tool: "model", input: "hello" }] },
    "workflows/one.json": { limit: { concurrency: 1 }, steps: [{ id: "a", tool: "signal", input: "go" }] },
    "workflows/bad.json": {
      steps: [
        {
          id: "a",
          tool: "exec",
          input: { command: ["false"] },
          retry_policy: { max_attempts: 2, initial_delay: "0s" },
        },
      ],
    },
  });
  const { runs } = served.client;
  for (const workflow of ["echo", "echo", "ask", "bad"]) await runs.startRun({ workflow, wait: true });
  await runs.waitRun({ runId: (await runs.startRun({ workflow: "one" })).run!.id, orAttention: true });
  await runs.startRun({ workflow: "one" });
  await parkRun(served.client);
  return served;
}
