import fs from "node:fs";
import path from "node:path";
import { expect, onTestFinished, test, vi } from "vitest";
import type { Json } from "../../src/model/json.ts";
import { openTools, refused, valueBytes } from "./tools.ts";

test("exec passes each argument as it is, with no shell", async () => {
  const { run } = await openTools();
  const output = await run("exec", { command: ["printf", "<%s>", "$(echo x) `id` \"; '", 7, null, { a: 1 }] });
  expect(output).toEqual({ stdout: `<$(echo x) \`id\` "; '><7><><{"a":1}>`, stderr: "", exit_code: 0 });
});

test("shell gets stdin, env and cwd, and none of the daemon's secrets", async () => {
  vi.stubEnv("REGRAFT_SECRET_KEY", "not-for-children");
  onTestFinished(() => void vi.unstubAllEnvs());
  const { run, dir } = await openTools();
  fs.mkdirSync(path.join(dir, "sub"));
  const script = 'cat; echo " $N $TEXT [$REGRAFT_SECRET_KEY]"; pwd';
  const output = await run("shell", { script, stdin: [1], env: { N: 7, TEXT: "$(id)" }, cwd: "sub" });
  expect(output).toMatchObject({ stdout: `[1] 7 $(id) []\n${dir}/sub\n` });
});

test("an exit code outside ok_exit_codes fails with what was printed", async () => {
  const { run, fail } = await openTools();
  const script = "echo half; echo broken >&2; exit 3";
  const output = { stdout: "half\n", stderr: "broken\n", exit_code: 3 };
  const fault = await fail("shell", { script });
  expect(fault).toMatchObject({ code: "exit_code", message: "the script exited with code 3: broken", output });
  expect(fault.permanent).toBeFalsy();
  expect(await run("shell", { script, ok_exit_codes: [3] })).toEqual(output);
  expect(await fail("shell", { script: "kill -TERM $$" })).toMatchObject({ code: "killed", outcomeUnknown: true });
});

test.each<[string, Json, string]>([
  ["exec", { command: ["no-such-program"] }, "no-such-program"],
  ["shell", { script: "no-such-program" }, "no-such-program"],
  ["exec", { command: ["true"], cwd: "absent" }, "absent"],
  ["exec", { command: "ls -l" }, "command must be array"],
  ["exec", { command: ["echo", "a\0b"] }, "NUL"],
  ["exec", { command: ["true", "a".repeat(3_000_000)] }, "stdin"],
  ["shell", { script: "true", evn: {} }, 'did you mean "env"?'],
  ["exec", { command: ["head", "-c", valueBytes * 2, "/dev/zero"] }, "limits.value_bytes"],
])("%s fails for good (%#)", async (name, input, message) => {
  const fault = await (await openTools()).fail(name, input);
  expect(fault).toMatchObject({ permanent: true, message: expect.stringContaining(message) });
});

test("an input that is not a map is refused", async () => {
  expect(await (await openTools()).fail("shell", "ls")).toMatchObject(refused("invalid_input", "must be object"));
});
