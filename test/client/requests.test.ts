import { expect, test } from "vitest";
import { fromValue, toValue } from "../../src/client/index.ts";
import { refusalOf, serveFiles } from "../api/served.ts";

test("a request that encoding would cut short is refused, with the fix", async () => {
  const { client } = await serveFiles();
  const said = async (fields: object) =>
    (await refusalOf(client.runs.startRun({ workflow: "echo", ...fields }))).message;
  for (const input of [{ name: "x" }, { kind: "bug" }, "x", 0, [1]])
    expect(await said({ input })).toMatch(/toValue\(\)/);
  expect(await said({ idempotency_key: "k" })).toMatch(/did you mean "idempotencyKey"/);
  expect(await said({ source: { text: "steps: []" } })).toMatch(/source has no field "text"; write form: /);
  const batch = client.runs.startRuns({ runs: [{ workflow: "echo" }, { workflow: "echo", wiat: true } as never] });
  expect((await refusalOf(batch)).message).toMatch(/runs has no field "wiat"/);
  expect((await client.runs.listRuns({})).runs).toEqual([]);

  client.close();
  expect(await refusalOf(client.runs.listRuns({}))).toMatchObject({ status: "cancelled" });
});

test("toValue sends what JSON would", () => {
  const value = toValue({ at: new Date(0), gone: undefined } as never);
  expect(fromValue(value)).toEqual({ at: "1970-01-01T00:00:00.000Z" });
});
