import { spawnSync } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";

const allowed = {
  "src/kernel/family/good.ts": `export * from "../../model/json.ts";`,
  "src/api/good.ts": `export type { Store } from "../store/store.ts";`,
  "src/cli/good.ts": `export * from "../store/data-folder.ts";`,
  "plugins/_bundled/good.ts": `export * from "regraft";`,
};

const refused = {
  "src/kernel/family/bad.ts": `export * from "../../store/store.ts";`,
  "src/model/bad.ts": `await import("../engine/engine.ts");`,
  "src/api/bad.ts": `export { openRuntime } from "../runtime/open.ts";`,
  "src/cli/bad.ts": `export * from "../store/sqlite/index.ts";`,
  "plugins/_bundled/bad.ts": `export * from "../../src/model/json.ts";`,
};

test("the lint rules refuse an import that goes the wrong way", () => {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "regraft-lint-"));
  onTestFinished(() => fs.rmSync(dir, { recursive: true }));
  fs.copyFileSync(".oxlintrc.json", path.join(dir, ".oxlintrc.json"));
  for (const [file, text] of Object.entries({ ...allowed, ...refused })) {
    fs.mkdirSync(path.dirname(path.join(dir, file)), { recursive: true });
    fs.writeFileSync(path.join(dir, file), text);
  }
  const { stdout } = spawnSync(path.resolve("node_modules/.bin/oxlint"), ["--format", "unix"], {
    cwd: dir,
    encoding: "utf8",
  });
  const flagged = stdout.match(/^[^:\n]+(?=:.*no-restricted-imports)/gm);
  expect(flagged?.toSorted()).toEqual(Object.keys(refused).toSorted());
});
