import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { admitAccount } from "../../src/cli/service/account.ts";
import { createProject } from "../e2e/project.ts";

const planFor = (dir): any => ({ dir, node: "/bin/sh", command: "/bin/sh", readable: [] });

test("an account that could not reach the project is refused, with the folder that is in its way", () => {
  const project = createProject({ "inner/workflows/w.yaml": "" });
  expect(() => admitAccount(planFor(path.join(project.dir, "inner")), "nobody")).toThrow(
    `open ${project.dir} to that account`,
  );
});

test.runIf(process.geteuid?.() === 0)("the account is given the data folder, and nothing else", () => {
  const { dir } = createProject({ ".regraft/regraft.db": "", "regraft.yaml": "" });
  fs.chmodSync(dir, 0o755);
  admitAccount(planFor(dir), "nobody");
  expect([".regraft/regraft.db", "regraft.yaml"].map((name) => fs.statSync(path.join(dir, name)).uid)).toEqual([
    65_534, 0,
  ]);
});
