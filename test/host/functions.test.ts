import { expect, test } from "vitest";
import type { FunctionMessage } from "../../src/model/calls.ts";
import { budget, history, hosted, observe, soon, token, withTools } from "./hosted.ts";

const script = { kind: "script", history } as const;

async function nthCall(running: { said: FunctionMessage[] }, index: number) {
  const calls = () => running.said.filter((message) => message.type === "call");
  await expect.poll(() => calls().length, soon).toBeGreaterThan(index);
  return calls()[index];
}

test("a script makes calls, takes their results, and runs its inline steps in its own process", async () => {
  const { load, request } = hosted({
    "workflows/sum.ts": `export default { async run(n, ctx) {
      const doubled = await ctx.tool("double", n);
      return ctx.step("add", (step) => doubled + step.attempt); } };`,
  });
  const { call, code, manifest } = await load("workflows/sum.ts");
  expect(manifest).toMatchObject({ kind: "workflow", definition: { id: "sum", shape: "script", code } });
  const running = call("main", 4, script);
  const first = await nthCall(running, 0);
  expect(first).toMatchObject({ call: { kind: "tool", name: "double" }, input: 4 });
  running.call.deliver({ key: first.key, at: 1, output: 8, budget });
  const { key } = await nthCall(running, 1);
  const inline = () => observe((listener) => running.call.inline(request(code, key, null, { kind: "step" }), listener));
  running.call.deliver({ key, at: 2, output: await inline().output(), budget });
  expect(await running.output()).toBe(9);
  expect(await inline().outcome).toMatchObject({ kind: "lost", crashed: false });
});

test("a function that does not make its recorded calls has diverged", async () => {
  const { host, caller } = hosted();
  const { code } = host.adopt({ name: "short", run: () => 1 });
  const recorded = { ...history, calls: [{ key: "gone", label: "fetch" }] };
  expect(await caller(code)("main", null, { kind: "script", history: recorded }).outcome).toMatchObject({
    kind: "diverged",
    message: expect.stringContaining("fetch"),
  });
});

test("all that a function says is masked, and aborting it as it waits frees its key at once", async () => {
  const { call } = await withTools(
    `leak: { durable: true, run(text, ctx) { ctx.log(text); return ctx.tool("echo", { text }, { label: text }); } }`,
    { patience: { grace: 600_000 } },
  );
  const pid = await call("pid").output();
  const running = call("leak", token, { history, secrets: [token], idempotencyKey: "same" });
  expect(await nthCall(running, 0)).toMatchObject({ input: { text: "[secret]" }, call: { label: "[secret]" } });
  expect(running.said[0]).toMatchObject({ type: "log", message: "[secret]" });
  running.call.abort("parked");
  expect(await call("pid", null, { idempotencyKey: "same" }).output()).toBe(pid);
});

test("a function that spins has stalled, and the others in its process are lost without blame", async () => {
  const { call } = await withTools(
    `waits: { durable: true, run: (_, ctx) => ctx.tool("echo") },
     spins: { durable: true, async run(_, ctx) { await ctx.tool("echo"); for (;;); } }`,
    { patience: { turn: 500 } },
  );
  const [innocent, spinner] = [call("waits", null, { history }), call("spins", null, { history })];
  spinner.call.deliver({ key: (await nthCall(spinner, 0)).key, at: 1, output: null, budget });
  expect((await spinner.fault()).code).toBe("stalled");
  expect(await innocent.outcome).toMatchObject({ kind: "lost", crashed: false });
});

test("an inline step that ignores its abort does not leave its retry waiting on its own function", async () => {
  const { call, request, code } = await withTools(
    `it: { durable: true, run: (_, ctx) => ctx.step("hang", (step) => (step.log("in"), new Promise(() => {}))) }`,
    { patience: { grace: 100 } },
  );
  const running = call("it", null, { history });
  const step = request(code, (await nthCall(running, 0)).key, null, { kind: "step" });
  const first = observe((listener) => running.call.inline(step, listener));
  await expect.poll(() => first.logs, soon).toEqual(["info in"]);
  first.call.abort("timeout");
  const retry = observe((listener) => running.call.inline(step, listener));
  const lost = { kind: "lost", crashed: false };
  expect(await Promise.all([running.outcome, retry.outcome])).toMatchObject([lost, lost]);
});

test("a graph's functions give their writes, and its predicates answer", async () => {
  const { load, host } = hosted({
    "route.ts": `import { graph } from "regraft";
      export default graph("route").func("score", (state) => void state.set("n", state.get("input") + 1))
        .tool("big", "echo").edge("score", "big", (state) => state.get("n") > 5).start("score");`,
  });
  const { call, code } = await load("route.ts");
  expect(await call("score", null, { kind: "func", state: { input: 1 } }).outcome).toMatchObject({ writes: { n: 2 } });
  expect(await host.consult({ code, kind: "edges", name: "big", from: ["score"], state: { n: 2 } })).toEqual(["score"]);
});
