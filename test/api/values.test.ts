import { toBinary } from "@bufbuild/protobuf";
import { expect, test } from "vitest";
import { type Json, ListStepsResponseSchema, RunSchema, toValue } from "../../src/client/index.ts";
import { payloadsOf } from "../../src/engine/payloads.ts";
import { collect, refusalOf, serveFiles } from "./served.ts";

const mebibyte = 2 ** 20;
const nested = (depth: number): Json => JSON.parse(`${"[".repeat(depth)}1${"]".repeat(depth)}`);

test("every value comes back as it went in, in place or by reference", async () => {
  const { client } = await serveFiles();
  const cases: [Json, "value" | "ref"][] = [
    [JSON.parse('{"__proto__":{"a":1},"constructor":null,"":[]}'), "value"],
    ["x".repeat(mebibyte - 100), "value"],
    [nested(24), "value"],
    ["é".repeat(mebibyte / 2 + 1), "ref"],
    [nested(25), "ref"],
    [nested(400), "ref"],
    [{ half: "\ud83d" }, "ref"],
    [Array.from({ length: 400_000 }, () => 0), "ref"],
  ];
  for (const [input, form] of cases) {
    const text = JSON.stringify(input);
    const run = (await client.runs.startRun({ workflow: "echo", inputJson: text, wait: true })).run!;
    expect(run.outputRef ? "ref" : "value").toBe(form);
    const events = await collect(client.events.streamEvents({ runId: run.id }));
    const payloads = events.flatMap(({ event }) => payloadsOf(event!));
    expect(payloads.map(({ json }) => json).join("")).toBe("");
    const places = [
      { value: run.output, ref: run.outputRef },
      { value: run.steps[0]!.output, ref: run.steps[0]!.outputRef },
      (await client.runs.getStep({ runId: run.id, path: "a" })).input!,
      payloads[0]!,
      payloads.at(-1)!,
    ];
    for (const { value, ref } of places) expect(JSON.stringify(await client.resolve(value, ref)) === text).toBe(true);
  }
});

test("a deep input is accepted as a Value too", async () => {
  const { client } = await serveFiles();
  const run = (await client.runs.startRun({ workflow: "echo", input: toValue(nested(400)), wait: true })).run!;
  expect(await client.readValue(run.outputRef!)).toEqual(nested(400));
});

test("many medium outputs are paged by bytes, and a batch turns them into references", async () => {
  const steps = Array.from({ length: 12 }, (_, index) => ({ id: `s${index}`, tool: "echo", input: "{{.input}}" }));
  const { client } = await serveFiles({ "workflows/wide.json": { output: "{{.s0}}", steps } });
  const input = "m".repeat(900_000);
  const run = (await client.runs.startRun({ workflow: "wide", input: toValue(input), wait: true })).run!;
  expect(toBinary(RunSchema, run).length).toBeLessThan(3 * mebibyte);
  const seen = [...run.steps];
  for (let pageToken = run.nextStepsToken; pageToken;) {
    const page = await client.runs.listSteps({ runId: run.id, pageToken });
    expect(toBinary(ListStepsResponseSchema, page).length).toBeLessThan(3 * mebibyte);
    seen.push(...page.steps);
    pageToken = page.nextPageToken;
  }
  expect(seen.map((step) => [step.id, step.output?.kind.value === input])).toEqual(steps.map(({ id }) => [id, true]));

  const runs = Array.from({ length: 6 }, () => ({ workflow: "echo", input: toValue(input), wait: true }));
  const { results } = await client.runs.startRuns({ runs });
  for (const { run } of results) expect((await client.resolve(run!.output, run!.outputRef)) === input).toBe(true);
  expect(results.filter(({ run }) => run!.outputRef)).toHaveLength(4);
});

test("a failure with a huge message and output can still be read", async () => {
  const fail = `run() { throw Object.assign(new Error("e".repeat(5e6) + "\\ud800"), { output: "o".repeat(2e6) }); }`;
  const { client } = await serveFiles({
    "plugins/loud.mjs": `export default { name: "loud", tools: { loud: { ${fail} } } };`,
    "workflows/loud.json": { steps: [{ id: "a", tool: "loud" }] },
  });
  const run = (await client.runs.startRun({ workflow: "loud", wait: true })).run!;
  expect(run.error?.message).toContain("eeee");
  expect((await collect(client.events.streamEvents({ runId: run.id }))).at(-1)?.event?.type).toBe("workflow.failed");
  expect((await client.runs.getStep({ runId: run.id, path: "a" })).attempts).toHaveLength(1);
});

test("a value up to the limit is accepted, and one past it is refused by name", async () => {
  const { client, request } = await serveFiles({ "regraft.yaml": "limits: { value_bytes: 5MiB, file_bytes: 1MiB }" });
  const start = (length: number) =>
    client.runs.startRun({ workflow: "echo", input: toValue("x".repeat(length)), wait: true });
  expect((await start(5 * mebibyte - 2)).run?.outputRef?.size).toBe(5 * mebibyte);
  expect(await refusalOf(start(5 * mebibyte))).toMatchObject({
    code: "too_large",
    message: expect.stringMatching(/value_bytes/),
  });
  expect(await refusalOf(start(12 * mebibyte))).toMatchObject({
    status: "resource_exhausted",
    code: "too_large",
    message: expect.stringMatching(/value_bytes/),
  });
  const body = JSON.stringify({ args: "x".repeat(12 * mebibyte) });
  expect((await request("/v1/script-workflows/echo/runs", { body })).status).toBe(413);
  expect(await (await request("/regraft.v1.RunService/StartRun", { body })).text()).toMatch(
    /resource_exhausted.*value_bytes/,
  );
});

test("NaN in a request is refused, not turned into null", async () => {
  const { client } = await serveFiles();
  const input = { kind: { case: "numberValue", value: NaN } } as const;
  expect((await refusalOf(client.runs.startRun({ workflow: "echo", input }))).message).toMatch(/input has NaN/);
  expect((await refusalOf(client.runs.startRun({ workflow: "echo", variables: { a: Infinity } }))).message).toMatch(
    /variables/,
  );
  expect((await refusalOf(client.runs.startRun({ workflow: "echo", inputJson: "[1e999]" }))).message).toMatch(
    /infinite/,
  );
});
