import { inspect } from "node:util";
import { expect, test } from "vitest";
import { probe, rig } from "./rig.ts";

const secrets = {
  TOKEN: "s3cr3t-t0ken-value",
  LOGIN: JSON.stringify({ user: "me", password: "correct horse battery" }),
  KEY: "-----BEGIN KEY-----\nMIIEvQIBADANBgkqhkiG9w0B\nAQEFAASCBKcwggSjAgEAAoIB\n-----END KEY-----",
};

test.each([
  ["Bearer {{.secrets.TOKEN}}", "Bearer s3cr3t-t0ken-value", "Bearer [secret]"],
  ['{{ "Bearer " + secrets.TOKEN }}', "Bearer s3cr3t-t0ken-value", "Bearer [secret]"],
  ["{{ secrets.TOKEN.upperAscii() }}", "S3CR3T-T0KEN-VALUE", "[secret]"],
  ["as {{ secrets.LOGIN.json().password }}", "as correct horse battery", "as [secret]"],
  ["{{ [secrets.TOKEN, input] }}", [secrets.TOKEN, "ordinary words"], ["[secret]", "ordinary words"]],
])("with %s the call gets the value, and the run keeps none of it", async (value, given, kept) => {
  const r = await rig({ steps: [probe("a", {}, { value })] }, { secrets });
  const run = await r.run("ordinary words");
  expect([r.calls[0].input.value, run.output]).toEqual([given, { a: kept }]);
  expect(inspect(await r.history(run.id), { depth: null })).not.toMatch(/s3cr3t|horse/i);
});

test("one line of a secret that has several is masked", async () => {
  const plugins = [{ name: "p", tools: { second: { run: (text) => text.split("\n")[1] } } }];
  const r = await rig({ steps: [{ id: "a", tool: "second", input: "{{.secrets.KEY}}" }] }, { secrets, plugins });
  expect((await r.run()).output).toEqual({ a: "[secret]" });
});

test("an approver sees no secret, and the call gets the one that is current when it starts", async () => {
  const step = probe("a", { interrupt: { message: "?" } }, { value: "{{.secrets.TOKEN}}" });
  const r = await rig({ steps: [step] }, { secrets });
  const id = await r.start();
  const [gate] = await r.asked(id);
  expect(gate.input).toEqual({ name: "a", value: "[secret]" });
  await r.restart(undefined, { secrets: { TOKEN: "a rotated value" } });
  await r.engine.answer(gate.id, { approved: true });
  await r.engine.wait(id);
  expect(r.calls[0].input.value).toBe("a rotated value");
});

test.each([
  ["{{.secrets.ABSENT}}", "unknown_secret"],
  ["{{ int(secrets.TOKEN) }}", "expression_failed"],
  ["{{ secrets.TOKEN.json() }}", "expression_failed"],
  ["{{ secrets.LOGIN.json().pasword }}", "expression_failed"],
])("%s fails its step before any call, and quotes no secret", async (value, code) => {
  const r = await rig({ steps: [probe("a", { retry_policy: {} }, { value })] }, { secrets });
  const run = await r.run();
  expect([run.error?.code, r.called()]).toEqual([code, []]);
  expect(inspect(await r.history(run.id), { depth: null })).not.toMatch(/s3cr3t|horse/);
});
