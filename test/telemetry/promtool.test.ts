import { spawnSync } from "node:child_process";
import { expect, test } from "vitest";
import { pages } from "../docs/pages.ts";
import { busyDaemon } from "./busy.ts";

test("promtool finds nothing wrong with the metrics, and the docs list each of them", async () => {
  const input = await (await (await busyDaemon()).request("/metrics")).text();
  expect(spawnSync("promtool", ["check", "metrics"], { input, encoding: "utf8" })).toMatchObject({
    status: 0,
    stderr: "",
  });
  const names = (text, pattern) => new Set(Array.from(text.matchAll(pattern), (match: any) => match[1]));
  const { prose } = pages.find(({ name }) => name === "docs/telemetry.md")!;
  expect(names(prose, /^\| `((?:regraft|process|nodejs)_\w+)`/gm)).toEqual(names(input, /^# TYPE (\w+)/gm));
});
