import fs from "node:fs";
import path from "node:path";
import Database from "libsql";
import { expect, it } from "vitest";
import { hashOf } from "../../../src/model/hash.ts";
import { connect } from "../../../src/store/sqlite/driver.ts";
import { openSqliteStore } from "../../../src/store/sqlite/index.ts";
import { openWriter } from "../../../src/store/sqlite/open.ts";
import { migrations } from "../../../src/store/sqlite/schema.ts";
import { start } from "../changes.ts";
import { modeOf, runProgram, scratchFolder } from "../scratch.ts";

const scratchFile = (): string => path.join(scratchFolder(), "regraft.db");
const filesBeside = (file: string): string[] => fs.readdirSync(path.dirname(file)).toSorted();
const digest = (file: string): string => hashOf(fs.readFileSync(file));

async function storeWithRun(): Promise<string> {
  const file = scratchFile();
  const store = await openSqliteStore(file);
  await store.commit([start("a")]);
  await store.listRuns({ limit: 1 });
  await store.close();
  return file;
}

function execute(file: string, sql: string): void {
  const database = new Database(file);
  database.exec(sql);
  database.close();
}

async function expectRefusal(file: string, message: string): Promise<void> {
  const before = [filesBeside(file), digest(file), modeOf(file)];
  await expect(openSqliteStore(file)).rejects.toMatchObject({
    code: "store_unreadable",
    message: expect.stringContaining(message),
  });
  expect([filesBeside(file), digest(file), modeOf(file)]).toEqual(before);
}

it("keeps its files private, also those of a copy, and is one file once closed", async () => {
  const file = await storeWithRun();
  expect([filesBeside(file), modeOf(file)]).toEqual([["regraft.db"], 0o600]);
  fs.chmodSync(file, 0o644);
  const store = await openSqliteStore(file);
  await store.commit([start("b")]);
  expect(["", "-wal", "-shm"].map((suffix) => modeOf(file + suffix))).toEqual([0o600, 0o600, 0o600]);
  await store.close();
});

it("writes ahead, and syncs every commit", () => {
  const db = openWriter(scratchFile(), migrations);
  expect([db.all("PRAGMA journal_mode"), db.all("PRAGMA synchronous")]).toEqual([[["wal"]], [[2]]]);
  db.close();
});

it("refuses a newer store untouched", async () => {
  const file = await storeWithRun();
  execute(file, "PRAGMA user_version = 99");
  await expectRefusal(file, "schema version 99");
});

it("leaves alone the log of a newer release that was killed", async () => {
  const file = await storeWithRun();
  await runProgram(`import Database from "libsql";
    new Database(${JSON.stringify(file)}).exec("PRAGMA user_version = 99");
    process.kill(process.pid, "SIGKILL");`).ended;
  const log = digest(`${file}-wal`);
  await expectRefusal(file, "schema version 99");
  expect(digest(`${file}-wal`)).toBe(log);
});

it("refuses another program's database, and a file that is none, untouched", async () => {
  const [database, notes] = [scratchFile(), scratchFile()];
  execute(database, "CREATE TABLE customers (name)");
  await expectRefusal(database, "not a Regraft store");
  fs.writeFileSync(notes, "some notes\n".repeat(100));
  await expectRefusal(notes, "not a Regraft store");
});

it("reports damage as store_unreadable, never as an absent run", async () => {
  const file = await storeWithRun();
  fs.writeFileSync(file, fs.readFileSync(file).fill(0xaa, 4096, 3 * 4096));
  const store = await openSqliteStore(file);
  await expect(store.run("a")).rejects.toMatchObject({ code: "store_unreadable" });
  await expect(store.commit([start("b")])).rejects.toMatchObject({ code: "store_unreadable" });
  await store.close();
});

it("is unavailable where no file can be made", async () => {
  const file = path.join(await storeWithRun(), "below.db");
  await expect(openSqliteStore(file)).rejects.toMatchObject({
    code: "unavailable",
    message: expect.stringContaining(file),
  });
});

it("backs a store up and then migrates it to the schema of a fresh one", async () => {
  const later = [...migrations, "ALTER TABLE runs ADD COLUMN note TEXT", "CREATE INDEX runs_by_note ON runs (note)"];
  const file = await storeWithRun();
  const [migrated, fresh] = [openWriter(file, later), openWriter(scratchFile(), later)];
  const schema = "SELECT name, sql, user_version FROM sqlite_schema, pragma_user_version ORDER BY name";
  expect(migrated.all(schema)).toEqual(fresh.all(schema));
  expect(migrated.all("SELECT id, note FROM runs")).toEqual([["a", null]]);

  const backupFile = `${file}.v${migrations.length}.backup`;
  expect(modeOf(backupFile)).toBe(0o600);
  const backup = await openSqliteStore(backupFile);
  expect(await backup.run("a")).toMatchObject({ seq: 1 });
  for (const open of [migrated, fresh, backup]) await open.close();
});

it("stays at its version when a migration fails", async () => {
  const file = await storeWithRun();
  expect(() => openWriter(file, [...migrations, "DELETE FROM runs", "DROP TABLE absent"])).toThrow("absent");
  const db = connect(file);
  expect(db.all("SELECT id, user_version FROM runs, pragma_user_version")).toEqual([["a", migrations.length]]);
  db.close();
});
