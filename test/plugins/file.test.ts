import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import type { Json } from "../../src/model/json.ts";
import { openTools, refused, valueBytes } from "./tools.ts";

test("it writes, appends, reads and lists", async () => {
  const { run } = await openTools();
  expect(await run("file", { write: "out/a.txt", content: "é" })).toEqual({ path: "out/a.txt", bytes: 2 });
  await run("file", { append: "out/a.txt", content: { n: 1 } });
  await run("file", { write: "out/b.bin", content: "/wA=", encoding: "base64" });
  expect(await run("file", { read: "out/a.txt" })).toBe('é{"n":1}');
  expect(await run("file", { read: "out/b.bin", encoding: "base64" })).toBe("/wA=");
  expect(await run("file", { list: "." })).toEqual([{ name: "out", path: "out", type: "folder" }]);
  expect(await run("file", { list: "out" })).toMatchObject([{ path: "out/a.txt" }, { path: "out/b.bin" }]);
});

test("a write replaces the file whole, keeps its mode and follows a link inside the root", async () => {
  const { run, dir } = await openTools();
  const file = path.join(dir, "run.sh");
  fs.writeFileSync(file, "old", { mode: 0o700 });
  fs.symlinkSync("run.sh", path.join(dir, "link"));
  const reader = fs.openSync(file, "r");
  await run("file", { write: "link", content: "new" });
  expect([fs.readFileSync(reader, "utf8"), fs.readFileSync(file, "utf8")]).toEqual(["old", "new"]);
  fs.closeSync(reader);
  expect(fs.statSync(file).mode & 0o777).toBe(0o700);
  expect(fs.readdirSync(dir).toSorted()).toEqual([".regraft", "link", "run.sh"]);
});

test("appends at once lose nothing", async () => {
  const { run, dir } = await openTools();
  const lines = Array.from({ length: 20 }, (_, n) => `line ${n}`);
  await Promise.all(lines.map((line) => run("file", { append: "logs/all", content: `${line}\n` })));
  expect(fs.readFileSync(path.join(dir, "logs/all"), "utf8").trim().split("\n").toSorted()).toEqual(lines.toSorted());
});

test("it stays inside its root and out of the data folder", async () => {
  const { run, fail, dir, parent } = await openTools();
  fs.writeFileSync(path.join(parent, "beside"), "beside");
  fs.symlinkSync(parent, path.join(dir, "up"));
  fs.symlinkSync(".regraft", path.join(dir, "data"));
  fs.symlinkSync("../new", path.join(dir, "dangling"));
  const outside = ["../beside", path.join(parent, "beside"), "up/beside", "up/new/deep", "../project-2/a"];
  for (const name of [...outside, ".regraft/a", "a/../.regraft", "data/a", "other/.Regraft/a"]) {
    for (const input of [
      { read: name },
      { list: name },
      { write: name, content: "" },
      { append: name, content: "" },
    ] as Json[]) {
      expect(await fail("file", input), name).toMatchObject(refused("outside_root"));
    }
  }
  expect(await fail("file", { append: "dangling", content: "" })).toMatchObject(refused("file_not_found"));
  expect(fs.readdirSync(parent).toSorted()).toEqual(["beside", "project"]);

  const wide = { config: { root: ".." } };
  expect(await run("file", { read: "beside" }, wide)).toBe("beside");
  expect(await fail("file", { list: "project/.regraft" }, wide)).toMatchObject(refused("outside_root"));
  const narrow = { config: { root: "fresh" } };
  await run("file", { write: "..a", content: "in" }, narrow);
  expect(await run("file", { read: "fresh/..a" })).toBe("in");
  expect(await fail("file", { list: ".." }, narrow)).toMatchObject(refused("outside_root"));
});

test.each<[Json, string]>([
  [{ read: "absent" }, "file_not_found"],
  [{ list: "binary" }, "file_not_found"],
  [{ read: "." }, "not_a_file"],
  [{ write: ".", content: "" }, "not_a_file"],
  [{ read: "pipe" }, "not_a_file"],
  [{ append: "pipe", content: "" }, "not_a_file"],
  [{ read: "binary" }, "not_text"],
  [{ read: "large" }, "too_large"],
  [{}, "invalid_input"],
  [{ read: "a", list: "." }, "invalid_input"],
  [{ write: "a" }, "invalid_input"],
  [{ write: "a", content: "not base64!", encoding: "base64" }, "invalid_input"],
])("%j fails with %s", async (input, code) => {
  const { fail, dir } = await openTools();
  execFileSync("mkfifo", [path.join(dir, "pipe")]);
  fs.writeFileSync(path.join(dir, "binary"), Buffer.from([0xff]));
  fs.writeFileSync(path.join(dir, "large"), Buffer.alloc(valueBytes + 1));
  expect(await fail("file", input)).toMatchObject(refused(code));
});
