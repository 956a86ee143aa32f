import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { expect, test } from "vitest";
import { history, hosted, soon } from "./hosted.ts";

test("the plugins in docs/plugins.md work as they are written", async () => {
  const examples = fs.readFileSync("docs/plugins.md", "utf8").matchAll(/```ts\n\/\/ (\S+)\n(.*?)```/gs);
  const { load, host, dir } = hosted(Object.fromEntries(Array.from(examples, ([, file, source]) => [file, source])));
  execFileSync("git", ["init", "--quiet", "--initial-branch=trunk"], { cwd: dir });

  const { call } = await load("plugins/text.ts");
  expect([await call("shout", "hi").output(), await call("branch").output()]).toEqual(["HI", "trunk"]);
  const herald = call("herald", "news", { kind: "agent", history });
  await expect.poll(() => herald.said[0], soon).toMatchObject({ call: { name: "shout" }, input: "hear this: news" });

  const { code } = await load("plugins/policy.ts");
  const ready = [1, 3, 2].map((estimateMs) => ({ id: `s${estimateMs}`, priority: 0, estimateMs }));
  expect(await host.consult({ code, kind: "scheduler", name: "longest_job", ready })).toBe("s3");
  const failure: any = { error: { code: "timeout", message: "" } };
  expect(await host.consult({ code, kind: "recovery", name: "patient", failure })).toMatchObject({ strategy: "retry" });
});
