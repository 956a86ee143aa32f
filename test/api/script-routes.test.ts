import { expect, test } from "vitest";
import { serveFiles } from "./served.ts";

const files = {
  "plugins/agents.mjs": `export default { name: "agents", agents: {
    llm: { run(prompt) { if (prompt === "bad") throw new Error("refused"); return prompt; } } } };`,
  "workflows/all.mjs": `export default { async run(args, ctx) {
    ctx.phase("Work"); ctx.log("begun");
    for (const kind of ["progress", "finding"]) ctx.feedback(kind, kind);
    await ctx.agent("good");
    await ctx.parallel([() => ctx.agent("bad")]);
    const answer = await ctx.question("More?", ["yes"]);
    await ctx.step("flaky", ({ attempt }) => { if (attempt === 1) throw new Error("not yet"); });
    return answer.repeat(args.times);
  } };`,
};

const framesOf = async (response) =>
  [...(await response.text()).matchAll(/^id: \d+\nevent: workflow\.(.+)\ndata: (.+)$/gm)].map(([, type, data]) => [
    type,
    JSON.parse(data),
  ]);

test("a script's whole life shows over HTTP, with every type of event and a large result", async () => {
  const { request, client } = await serveFiles(files);
  const { run_id: runId }: any = await (
    await request("/v1/script-workflows/all/runs", { body: '{"args":{"times":500000}}' })
  ).json();
  const run = `/v1/script-workflow-runs/${runId}`;
  const report = async (): Promise<any> => (await request(run)).json();
  const live = await request(`${run}/events`);
  await client.runs.waitRun({ runId, orAttention: true });
  expect(await report()).toMatchObject({ status: "waiting", result_json: "", error: "" });
  const [question] = (await client.interrupts.listInterrupts({ runId })).interrupts;
  const data = { kind: { case: "stringValue", value: "yes" } } as const;
  await client.interrupts.answerInterrupt({ interruptId: question!.id, approved: true, data });

  expect(await framesOf(live)).toMatchObject([
    ["started", { workflow: "all" }],
    ["phase.started", { phase: "Work" }],
    ["log", { message: "begun", phase: "Work" }],
    ["feedback", { kind: "progress" }],
    ["finding", { kind: "finding" }],
    ["agent.started", { message: "llm", phase: "Work" }],
    ["agent.completed", {}],
    ["agent.started", {}],
    ["agent.failed", { data: { error: "refused" } }],
    ["warning", { message: "parallel[0] failed: refused" }],
    ["question", { message: "More?" }],
    ["failed", { error: "not yet" }],
  ]);
  expect(await report()).toMatchObject({ status: "failed", error: "not yet" });

  expect((await request(`${run}/resume`, { body: '{"args":{"times":1}}' })).status).toBe(400);
  expect((await request(`${run}/resume`, { body: "{}" })).status).toBe(202);
  const [resumed, [type, { result }]] = (await framesOf(await request(`${run}/events`))).slice(12);
  expect([resumed, type, result.length]).toEqual([
    ["started", { workflow: "all", resumed: true }],
    "completed",
    1_500_000,
  ]);
  const { result_json, error } = await report();
  expect([result_json.length, error]).toEqual([1_500_002, ""]);

  const [, last] = [...(await (await request(`${run}/events`)).text()).matchAll(/^id: (\d+)$/gm)].at(-1)!;
  const after = async (id) => (await request(`${run}/events`, { headers: { "last-event-id": id } })).status;
  expect([await after(last), await after("999999")]).toEqual([204, 400]);
});

test.each([
  ["/v1/script-workflows/none", undefined, 404, "unknown_workflow"],
  ["/v1/script-workflows/none/runs", "{}", 404, "unknown_workflow"],
  ["/v1/script-workflows/echo/runs", "{", 400, "invalid_request"],
  ["/v1/script-workflow-runs/wf_none", undefined, 404, "unknown_run"],
  ["/v1/script-workflow-runs/wf_none/resume", "", 404, "unknown_run"],
])("%s with the body %s is refused as %s %s", async (path, body, status, code) => {
  const response = await (await serveFiles()).request(path, { body });
  expect([response.status, await response.json()]).toEqual([status, { error: { code, message: expect.any(String) } }]);
});
