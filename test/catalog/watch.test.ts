import { expect, test } from "vitest";
import { rescanPeriod } from "../../src/catalog/watch.ts";
import { folder, nextChange, plugin, settle, steps } from "./folder.ts";

test("the watcher follows folders that appear later, and files that are written in parts", async () => {
  const project = await folder();
  const { catalog } = await project.open({ watch: true });
  // The first change may be found by the look that follows the watcher's start. The rest can come only from its events.
  project.write("plugins/p.ts", plugin("p", { t: "t" }));
  await nextChange(catalog, { type: "loaded", name: "p" });
  for (const round of ["first", "second"]) {
    project.write("workflows/deep/w.yaml", "steps: [");
    await nextChange(catalog, { type: "failed" });
    project.write("workflows/deep/w.yaml", steps(round));
    await nextChange(catalog, { type: "loaded" });
    expect(catalog.workflow("w")?.description).toBe(round);
    project.remove("workflows");
    await nextChange(catalog, { type: "removed" });
  }
});

test("the periodic rescan finds a change to an imported file outside the folders", async () => {
  const project = await folder({
    "lib/text.ts": `export const description = "old";`,
    "workflows/s.ts": `import { description } from "../lib/text.ts"; export default { name: "s", description, async run() {} };`,
  });
  const { catalog } = await project.open({ watch: true });
  project.write("lib/text.ts", `export const description = "new";`);
  project.clock.advance(rescanPeriod);
  await nextChange(catalog, { type: "loaded" });
  expect(catalog.workflow("s")?.description).toBe("new");
});

test("a plugin that failed for a cause outside its files is tried again later", async () => {
  const project = await folder();
  const reads = `import fs from "node:fs"; fs.readFileSync(${JSON.stringify(project.at("data/settings"))});`;
  project.write("plugins/p.mjs", reads + plugin("p", { t: "t" }));
  await settle();
  const { catalog } = await project.open({ watch: true });
  project.write("data/settings", "");
  await catalog.rescan();
  expect(catalog.offer("tool", "t")).toBeUndefined();
  project.clock.advance(60_000);
  await nextChange(catalog, { type: "loaded" });
  expect(catalog.problems("plugin")).toEqual([]);
});
