import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { repository } from "../e2e/project.ts";

test("the SDK's types infer inputs and results from schemas, and refuse what is wrong", () => {
  const { status, stdout } = spawnSync("node_modules/.bin/tsc", ["-p", "test/sdk/types"], {
    cwd: repository,
    encoding: "utf8",
  });
  expect({ status, stdout }).toEqual({ status: 0, stdout: "" });
});
