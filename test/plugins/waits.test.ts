import { expect, test } from "vitest";
import type { Json } from "../../src/model/json.ts";
import { budget, openTools, refused } from "./tools.ts";

const history = { seed: "seed", startedAt: 0, budget, calls: [], deliveries: [], optional: [] };

test("echo returns its input", async () => {
  const { run } = await openTools();
  expect([await run("echo", { a: ["{{.b}}"] }), await run("echo", null)]).toEqual([{ a: ["{{.b}}"] }, null]);
});

test.each<[string, Json, object, Json]>([
  ["sleep", "1m30s", { call: { kind: "sleep" }, input: 90_000 }, null],
  ["sleep", { duration: "2d" }, { call: { kind: "sleep" }, input: 172_800_000 }, null],
  ["signal", "paid", { call: { kind: "signal", name: "paid" } }, { sum: 3 }],
  ["signal", { name: "paid" }, { call: { kind: "signal", name: "paid" } }, "yes"],
])("%s with %j leaves the waiting to the engine", async (name, input, expected, output) => {
  const { call, firstSaid, outcome } = (await openTools()).start(name, input, { history });
  const message = (await firstSaid).find((each) => each.type === "call");
  expect(message).toMatchObject(expected);
  call.deliver({ key: message?.key ?? "", at: 1, output, budget });
  expect(await outcome).toMatchObject({ kind: "completed", output: JSON.stringify(output) });
});

test.each<[string, Json, string]>([
  ["sleep", 5, '"5s"'],
  ["sleep", { duration: "soon" }, '"1m30s"'],
  ["sleep", { duraton: "1s" }, 'did you mean "duration"?'],
  ["signal", { name: "a", timeout: "1s" }, "timeout is not a known key"],
])("%s refuses %j", async (name, input, message) => {
  expect(await (await openTools()).fail(name, input, { history })).toMatchObject(refused("invalid_input", message));
});
