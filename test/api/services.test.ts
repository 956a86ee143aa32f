import { expect, test } from "vitest";
import { heartbeatInterval } from "../../src/api/heartbeats.ts";
import { fromValue, InterruptStatus, RunStatus, StepStatus, toValue } from "../../src/client/index.ts";
import { createManualClock } from "../../src/model/clock.ts";
import { collect, parkRun, refusalOf, serveFiles } from "./served.ts";

const text = (value: string, file = "w.yaml") => ({ file, form: { case: "text", value } }) as const;

test("a workflow is registered, started, changed while it runs, approved and deleted", async () => {
  const { client, errors } = await serveFiles();
  const source = text("steps: [{id: gate, tool: echo, input: hi, interrupt: {message: sure?}}]", "ship.yaml");
  const { workflow } = await client.workflows.registerWorkflow({ source });
  expect(workflow).toMatchObject({ id: "ship", shape: "steps", stepCount: 1, file: "" });
  const { definitionJson } = await client.workflows.getWorkflow({ id: "ship", hash: workflow!.hash });
  expect(definitionJson).toContain("sure?");

  const runId = (await client.runs.startRun({ workflow: "ship" })).run!.id;
  const watch = client.interrupts.watchInterrupts({ runId })[Symbol.asyncIterator]();
  const interrupt = (await watch.next()).value.interrupt;
  expect([interrupt.message, fromValue(interrupt.input)]).toEqual(["sure?", "hi"]);

  const addNode = { id: "after", tool: "echo", depends_on: ["gate"], input: "{{.gate}}!" };
  expect(
    await client.graphs.mutateGraph({ runId, operations: [{ kind: { case: "addNode", value: addNode } }] }),
  ).toMatchObject({ version: 2 });
  const stale = { runId, expectedVersion: 1, source: text("operations: [{remove_node: {id: after}}]") };
  expect(await refusalOf(client.graphs.mutateGraph(stale))).toMatchObject({
    status: "aborted",
    code: "version_conflict",
  });
  expect((await client.graphs.getGraph({ runId })).nodes).toMatchObject([
    { id: "gate", gated: true, status: StepStatus.WAITING },
    { id: "after", dependsOn: [{ step: "gate" }] },
  ]);

  expect((await refusalOf(client.interrupts.answerInterrupt({ interruptId: interrupt.id }))).message).toMatch(
    /approved is missing/,
  );
  await client.interrupts.answerInterrupt({ interruptId: interrupt.id, approved: true, feedback: "fine" });
  expect((await watch.next()).value.interrupt.votes).toMatchObject([{ by: "admin", approved: true, feedback: "fine" }]);
  expect(fromValue((await client.runs.waitRun({ runId })).run!.output)).toEqual({ after: "hi!" });
  const { interrupts } = await client.interrupts.listInterrupts({ runId, includeSettled: true });
  expect(interrupts).toMatchObject([{ status: InterruptStatus.APPROVED }]);

  await client.runs.deleteRun({ runId });
  await client.workflows.deleteWorkflow({ id: "ship" });
  expect(await refusalOf(client.runs.getRun({ runId }))).toMatchObject({ status: "not_found", code: "unknown_run" });
  expect((await client.workflows.listWorkflows({})).workflows.map(({ id }) => id)).toEqual(["echo", "gated"]);
  expect(errors).toEqual([]);
});

test("a refused file keeps its code and first problems however many it has", async () => {
  const { client } = await serveFiles();
  const source = text(
    `steps:\n${Array.from({ length: 500 }, (_, n) => `  - {id: s${n}, tool: echo, tímeout: 1s}\n`).join("")}`,
  );
  const refusal = await refusalOf(client.workflows.registerWorkflow({ source }));
  expect(refusal).toMatchObject({ status: "invalid_argument", code: "invalid_workflow" });
  expect(refusal.problems[0]).toMatchObject({ file: "w.yaml", line: 2, hint: expect.stringContaining("timeout") });
  expect((await client.workflows.validateWorkflow({ source })).problems).toHaveLength(500);
});

test("runs are listed newest first, by filter and by page", async () => {
  const { client } = await serveFiles();
  const ids: string[] = [];
  for (const team of ["a", "b", "a", "a"]) {
    ids.unshift(
      (await client.runs.startRun({ workflow: "echo", input: toValue(1), labels: { team }, wait: true })).run!.id,
    );
  }
  await parkRun(client);
  const filter = { labels: { team: "a" }, statuses: [RunStatus.COMPLETED], pageSize: 2 };
  const first = await client.runs.listRuns(filter);
  const second = await client.runs.listRuns({ ...filter, pageToken: first.nextPageToken });
  expect([...first.runs, ...second.runs].map(({ id }) => id)).toEqual([ids[0], ids[1], ids[3]]);
  expect(second.nextPageToken).toBe("");
  expect(await refusalOf(client.runs.listRuns({ pageToken: "2" }))).toMatchObject({ code: "invalid_request" });
});

test("a stream goes on from any cursor, and a misspelt type is refused", async () => {
  const { client } = await serveFiles();
  const runId = (await client.runs.startRun({ workflow: "echo", wait: true })).run!.id;
  for (const scope of [{ runId }, { historyOnly: true }]) {
    const all = await collect(client.events.streamEvents(scope));
    expect(all.length).toBeGreaterThan(3);
    for (const [index, { cursor }] of all.entries()) {
      expect(await collect(client.events.streamEvents({ ...scope, cursor }))).toEqual(all.slice(index + 1));
    }
  }
  const misspelt = collect(client.events.streamEvents({ runId, types: ["workflow.complete"] }));
  expect((await refusalOf(misspelt)).message).toMatch(/did you mean "workflow.completed"/);
});

test("the interrupts of an unknown run are refused, not listed as none or awaited for ever", async () => {
  const { client } = await serveFiles();
  const runId = "wf_none";
  for (const call of [
    client.interrupts.listInterrupts({ runId }),
    collect(client.interrupts.watchInterrupts({ runId })),
  ].map(refusalOf))
    expect(await call).toMatchObject({ code: "unknown_run" });
});

test("an idle stream carries a heartbeat with its cursor", async () => {
  const clock = createManualClock();
  const { client } = await serveFiles({}, clock);
  const runId = await parkRun(client);
  const stream = client.events.streamEvents({ runId, types: ["workflow.started"] })[Symbol.asyncIterator]();
  const { cursor } = (await stream.next()).value;
  clock.advance(heartbeatInterval);
  const { value } = await stream.next();
  expect([value.event, value.cursor]).toEqual([undefined, cursor]);
});

test("a subscriber that does not read holds nobody up, and then misses nothing", async () => {
  const { client, dial, adminToken } = await serveFiles();
  const stream = dial(adminToken)
    .events.streamEvents({ types: ["workflow.completed"] })
    [Symbol.asyncIterator]();
  const first = stream.next();
  const start = { workflow: "echo", input: toValue("x".repeat(30_000)), wait: true };
  const { results } = await client.runs.startRuns({ runs: Array.from({ length: 200 }, () => start) });
  const seen = [(await first).value.event.runId];
  while (seen.length < 200) seen.push((await stream.next()).value.event.runId);
  expect(new Set(seen)).toEqual(new Set(results.map(({ run }) => run!.id)));
});

test("secrets are set, listed without their values, and removed", async () => {
  const { client } = await serveFiles();
  await client.admin.setSecret({ name: "API_KEY", value: "a-long-enough-value" });
  expect((await client.admin.listSecrets({})).secrets).toContainEqual(
    expect.objectContaining({ name: "API_KEY", origin: "file" }),
  );
  await client.admin.deleteSecret({ name: "API_KEY" });
  expect(await refusalOf(client.admin.deleteSecret({ name: "API_KEY" }))).toMatchObject({ code: "unknown_secret" });
});
