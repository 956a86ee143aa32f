import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { expect, it, onTestFinished } from "vitest";
import { dataFolder, lockDataFolder } from "../../src/store/data-folder.ts";
import { socketPath } from "../../src/store/socket-path.ts";
import { modeOf, type Program, runProgram, scratchFolder } from "./scratch.ts";

function withLock(dir: string, body: string): Program {
  return runProgram(`
    import { lockDataFolder } from "./src/store/data-folder.ts";
    const lock = () => lockDataFolder(${JSON.stringify(dir)}).then(() => "locked", (error) => error.code);
    process.stdin.resume();
    ${body}`);
}

it("makes a private folder that git ignores", async () => {
  const dir = scratchFolder();
  const { root, socket } = dataFolder(dir);
  expect(fs.readdirSync(dir)).toEqual([]);
  await (await lockDataFolder(dir)).release();
  expect([modeOf(root), fs.readFileSync(path.join(root, ".gitignore"), "utf8")]).toEqual([0o700, "*\n"]);
  expect(socket).toBe(path.join(dir, ".regraft/regraft.sock"));
  fs.chmodSync(root, 0o755);
  await (await lockDataFolder(dir)).release();
  expect(modeOf(root)).toBe(0o700);
});

it("refuses a second lock in the same process, without weakening the first", async () => {
  const dir = scratchFolder();
  const lock = await lockDataFolder(dir);
  await expect(lockDataFolder(dir)).rejects.toMatchObject({ code: "folder_locked" });
  expect(await withLock(dir, "console.log(await lock())").line()).toBe("folder_locked");
  await lock.release();
  const second = await lockDataFolder(dir);
  await lock.release();
  await expect(lockDataFolder(dir)).rejects.toThrow(`pid ${process.pid}`);
  await second.release();
});

it("names the holder, and is free after its kill -9 although its child lives on", async () => {
  const dir = scratchFolder();
  const holder = withLock(
    dir,
    `import { spawn } from "node:child_process";
    await lock();
    gc();
    await new Promise((resolve) => setImmediate(resolve));
    console.log(String(spawn("sleep", ["60"], { stdio: "ignore" }).pid));`,
  );
  const orphan = Number(await holder.line());
  onTestFinished(() => void process.kill(orphan));
  await expect(lockDataFolder(dir)).rejects.toThrow(
    `${dataFolder(dir).root} is in use by another Regraft process (pid ${holder.child.pid})`,
  );
  holder.child.kill("SIGKILL");
  await holder.ended;
  await (await lockDataFolder(dir)).release();
});

it("goes to exactly one of several simultaneous starters", async () => {
  const dir = scratchFolder();
  const body = `import "libsql"; console.log("ready"); process.stdin.once("data", async () => console.log(await lock()));`;
  const starters = [1, 2, 3, 4].map(() => withLock(dir, body));
  await Promise.all(starters.map((starter) => starter.line()));
  for (const { child } of starters) child.stdin.write("go");
  const outcomes = await Promise.all(starters.map((starter) => starter.line()));
  expect(outcomes.map(String).toSorted()).toEqual(["folder_locked", "folder_locked", "folder_locked", "locked"]);
});

it("gives a long path one short socket, however it is spelled and before it exists", async () => {
  const [base, shared] = [scratchFolder(), scratchFolder()];
  const dir = path.join(base, "é".repeat(50));
  const socket = socketPath(path.join(dir, ".regraft"), shared);
  fs.mkdirSync(path.join(dir, ".regraft"), { recursive: true });
  fs.symlinkSync(dir, path.join(base, "link"));
  expect(socketPath(path.join(base, "link/.regraft"), shared)).toBe(socket);
  expect(socketPath(path.join(dir, "other/.regraft"), shared)).not.toBe(socket);
  expect(modeOf(path.dirname(socket))).toBe(0o700);
  const server = net.createServer().listen(socket);
  await once(server, "listening");
  expect(fs.statSync(socket).isSocket()).toBe(true);
  server.close();
});

it("refuses a socket's folder that is open to others, or is a link", () => {
  const shared = scratchFolder();
  const root = path.join(shared, "x".repeat(120));
  const folder = path.dirname(socketPath(root, shared));
  fs.chmodSync(folder, 0o755);
  expect(() => socketPath(root, shared)).toThrow("mode 0700");
  fs.rmdirSync(folder);
  fs.symlinkSync(scratchFolder(), folder);
  expect(() => socketPath(root, shared)).toThrow("not a link");
});

it.runIf(process.geteuid?.() === 0)("refuses a socket's folder that is another user's", () => {
  const shared = scratchFolder();
  const root = path.join(shared, "x".repeat(120));
  fs.chownSync(path.dirname(socketPath(root, shared)), 65_534, 65_534);
  expect(() => socketPath(root, shared)).toThrow("a folder of yours");
});
