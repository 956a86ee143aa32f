import { expect, test } from "vitest";
import { loadConfig } from "../../../src/daemon/config.ts";
import { owner } from "../../../src/model/actor.ts";
import { createProject } from "../../e2e/project.ts";
import { work, world } from "../world.ts";

function fail() {
  throw Object.assign(new Error("it broke"), { permanent: true });
}

const noticeIn = (text) => loadConfig({ dir: createProject({ "regraft.yaml": text }).dir }, {}).onRunFailure;
const toTool = () =>
  noticeIn(
    'on_run_failure: { tool: work, input: { name: "{{.input.workflow}} {{.input.error.step}}: {{.input.error.message}}" } }',
  );

async function failing(notice, more: object[] = []) {
  const w = await world([{ steps: [work("a")] }, ...more], { a: fail, broken: fail });
  w.notify = (given = notice) => w.runtime.triggers.notifyFailures(given);
  w.notices = () => w.calls.filter((name) => name !== "a");
  return w;
}

test("each failure from now on gives one notice, also a second one of a resumed run", async () => {
  const w = await failing(toTool());
  await w.start();
  await w.notify();
  const id = await w.start();
  await w.pass(1000, 2);
  expect(w.notices()).toEqual([expect.stringMatching(/^w a: .*it broke/)]);
  await w.engine.resume(id, {}, owner);
  await w.pass(1000, 2);
  expect(w.notices()).toHaveLength(2);
});

test("a stop before or after the notice is on disk neither loses nor doubles it", async () => {
  const w = await failing(toTool());
  await w.notify();
  for (const trouble of [undefined, "before", "after"]) {
    await w.start();
    if (trouble) w.failNext(trouble);
    if (trouble) await w.pass(1000);
    await w.restart();
    await w.notify();
    await w.pass(1000, 3);
  }
  expect([w.failures, w.notices().length]).toEqual([2, 3]);
});

test("a cron firing that is refused gives one notice, and one that is only skipped gives none", async () => {
  const hourly = { triggers: [{ cron: "0 * * * *" }] };
  const w = await failing("alert", [
    { id: "alert", steps: [work("told")] },
    { id: "nightly", ...hourly, steps: [{ id: "a", tool: "gone" }] },
    { id: "slow", ...hourly, steps: [work("a", { timeout: "none" }, { hold: true })] },
  ]);
  await w.notify();
  for (let hour = 0; hour < 2; hour++) {
    await w.pass(3_600_000);
    await w.pass(1000);
  }
  await w.restart();
  await w.notify();
  await w.pass(1000, 2);
  expect(w.notices()).toEqual(["told", "told"]);
  const [notice] = await w.engine.list({ workflow: "alert", limit: 5 });
  const [{ event }] = await w.history({ runId: notice.id });
  expect(JSON.parse(event.payload.value.input.json)).toMatchObject({
    run_id: "",
    workflow: "nightly",
    started_by: "trigger:cron",
    error: { code: "unknown_tool", message: expect.stringContaining('"gone"') },
  });
});

test("a notice that fails gives no notice", async () => {
  const w = await failing("alert", [{ id: "alert", steps: [work("broken")] }]);
  await w.notify();
  const id = await w.start();
  await w.pass(1000, 5);
  expect(w.notices()).toEqual(["broken"]);
  const [notice] = await w.engine.list({ workflow: "alert", limit: 5 });
  const [{ event }] = await w.history({ runId: notice.id });
  expect(JSON.parse(event.payload.value.input.json)).toMatchObject({ run_id: id, workflow: "w" });
});

test("notices wait for a workflow that is not there, and say so once", async () => {
  const w = await failing("alert");
  await w.notify();
  await w.start();
  await w.pass(1000, 3);
  expect(w.errors).toEqual([expect.stringContaining('no workflow "alert"')]);
  await w.runtime.catalog.register({ file: "alert", document: { steps: [work("told")] } });
  await w.pass(1000);
  expect(w.notices()).toEqual(["told"]);
});

test("failures while it was turned off give none", async () => {
  const w = await failing(toTool());
  await w.notify();
  await w.runtime.triggers.notifyFailures(undefined);
  await w.start();
  await w.notify();
  await w.pass(1000, 2);
  expect(w.notices()).toEqual([]);
});

test.each([
  ["{ input: x }", /1:1 .*needs one of tool, workflow/],
  ["{ workflow: a, input: x }", /1:32 .*cannot go together/],
  ['{ tool: echo, input: "{{.error}}" }', /1:38 .*\n.*\{\{.input.error.message\}\}/],
  ['{ tool: echo, input: "{{ nope }}" }', /1:38 .*unknown name/],
])("%s stops the start", (text, message) => {
  expect(() => noticeIn(`on_run_failure: ${text}`)).toThrow(message);
});
