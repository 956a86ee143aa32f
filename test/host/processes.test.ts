import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createManualClock } from "../../src/model/clock.ts";
import { hosted, isAlive, soon, token, withTools } from "./hosted.ts";

const waits = `wait: { async run(file, ctx) { ctx.log("waiting"); while (!fs.existsSync(file)) await sleep(10); return process.pid; } }`;
const started = (call: { logs: string[] }) => expect.poll(() => call.logs.length, soon).toBeGreaterThan(0);

test("calls share one process, which carries text of any kind and size unchanged", async () => {
  const { call } = await withTools(`echo: { run: (input) => input }`);
  const values = [...Array.from({ length: 500 }, (_, index) => ({ index })), "a\tb\n\u2028é😀\ud800", "é".repeat(2e6)];
  expect(await Promise.all(values.map((value) => call("echo", value).output()))).toEqual(values);
  expect(await call("echo", null, { input: '{\n\t"a": 1\n}' }).output()).toEqual({ a: 1 });
  const pid = await call("pid").output();
  expect(pid).not.toBe(process.pid);
  expect(await call("pid").output()).toBe(pid);
  expect(await call("pid", null, { alone: true }).output()).not.toBe(pid);
});

test.each([
  ["process.exit(3)", "exited with code 3"],
  ["process.kill(process.pid, 'SIGKILL')", "was ended by SIGKILL"],
  ["fs.writeSync(3, 'noise\\n')", "something else wrote to Regraft's pipe"],
])("after %s the calls are lost with the cause, and the next gets a new process", async (code, cause) => {
  const { call } = await withTools(`${waits}, die: { run() { ${code}; return sleep(60_000); } }`);
  const lost = { kind: "lost", crashed: true, message: expect.stringContaining(cause) };
  expect(await Promise.all([call("wait", "never").outcome, call("die").outcome])).toEqual([lost, lost]);
  expect(await call("pid").output()).toBeTypeOf("number");
});

test("an error that escapes fails only the call that it came from", async () => {
  const { call, write, logged } = await withTools(`${waits},
    rejects: { run() { Promise.reject(new Error("dropped")); return sleep(60_000); } },
    throws: { run: () => new Promise(() => setTimeout(() => { throw new Error("in a timer"); })) },
    late: { run() { setTimeout(() => { throw new Error("too late"); }, 20); } }`);
  const innocent = call("wait", "go");
  expect((await call("rejects").fault()).message).toBe("dropped");
  expect((await call("throws").fault()).message).toBe("in a timer");
  await call("late").output();
  await expect.poll(() => logged.join(), soon).toContain("too late");
  write("go", "");
  expect(await innocent.output()).toBe(await call("pid").output());
});

test("what a plugin prints goes to the logger, masked", async () => {
  const { call, logged } = await withTools(`talk: { async run(_, ctx) {
    console.log("out", await ctx.secret("TOKEN")); fs.writeSync(2, "raw " + btoa(await ctx.secret("TOKEN")) + "\\n"); } }`);
  await call("talk").output();
  await expect.poll(() => logged.toSorted(), soon).toEqual(["out [secret]", "raw [secret]"]);
});

test("an aborted call that stops keeps its process, and holds its key until it has", async () => {
  const { call, write } = await withTools(
    `read: { run: () => fs.existsSync("tidied") },
    slow: { async run(_, ctx) { ctx.log("in"); await new Promise((go) => ctx.signal.addEventListener("abort", go));
      while (!fs.existsSync("go")) await sleep(10);
      fs.writeFileSync("tidied", ""); ctx.log("unheard"); } }`,
    { patience: { grace: 30_000 } },
  );
  const first = call("slow", null, { idempotencyKey: "same" });
  await started(first);
  first.call.abort("timeout");
  const second = call("read", null, { idempotencyKey: "same" });
  const pid = await call("pid").output();
  write("go", "");
  expect(await second.output()).toBe(true);
  expect([first.outcomes, first.logs]).toEqual([[], ["info in"]]);
  expect(await call("pid").output()).toBe(pid);
});

test("a call that ignores its abort has its process killed once the others have finished", async () => {
  const { call, write, logged } = await withTools(waits, { patience: { grace: 700 } });
  const pid = await call("pid").output();
  const [stubborn, innocent] = [call("wait", "never"), call("wait", "go")];
  await started(innocent);
  stubborn.call.abort("timeout");
  await expect.poll(() => logged.join(), soon).toContain("did not stop");
  expect(await call("pid").output()).not.toBe(pid);
  write("go", "");
  expect(await innocent.output()).toBe(pid);
  await expect.poll(() => isAlive(pid), soon).toBe(false);
});

test("a clean-up waits for its run's aborted call, but no longer than the grace", async () => {
  const { call, logged } = await withTools(waits, { patience: { grace: 700 } });
  const stubborn = call("wait", "never");
  await started(stubborn);
  stubborn.call.abort("cancelled");
  await call("pid", null, { cleansUp: true }).output();
  expect(logged.join()).toContain("did not stop");
});

test("an aborted call that spins is killed, and the others are lost without blame", async () => {
  const { call, dir } = await withTools(`${waits}, spin: { run() { fs.writeFileSync("spinning", ""); for (;;); } }`, {
    patience: { grace: 100 },
  });
  const [innocent, spinner] = [call("wait", "never"), call("spin")];
  await expect.poll(() => fs.existsSync(path.join(dir, "spinning")), soon).toBe(true);
  spinner.call.abort("timeout");
  expect(await innocent.outcome).toMatchObject({ kind: "lost", crashed: false });
  expect(spinner.outcomes).toEqual([]);
});

test("a cpu tool has a thread, with a working context, and an abort ends only that thread", async () => {
  const { call } = await withTools(`
    work: { cpu: true, async run(n, ctx) { ctx.log("a"); ctx.progress("b", n);
      const { stdout } = await ctx.spawn(["echo", "hi"]);
      return [(await import("node:worker_threads")).isMainThread, await ctx.secret("TOKEN"), stdout]; } },
    exit: { cpu: true, run: () => process.exit(4) },
    spin: { cpu: true, run(_, ctx) { ctx.log("spinning"); for (;;); } }`);
  const pid = await call("pid").output();
  const spinner = call("spin", null, { idempotencyKey: "same" });
  await started(spinner);
  const work = call("work", 7);
  expect(await work.output()).toEqual([false, "[secret]", "hi\n"]);
  expect([work.logs, work.progress]).toEqual([["info a"], [["b", 7]]]);
  spinner.call.abort("timeout");
  expect((await call("exit").fault()).message).toContain("code: 4");
  expect(await call("pid", null, { idempotencyKey: "same" }).output()).toBe(pid);
});

test("setup waits for the first call, and teardown comes when the process is idle or retired", async () => {
  const clock = createManualClock();
  const source = `import fs from "node:fs"; const note = (word) => fs.appendFileSync("life", word + " ");
    export default { name: "life", setup: ({ word }) => note(word), teardown: () => note("down"),
      tools: { pid: { run: () => process.pid } } };`;
  const options = { clock, pluginConfig: { life: { word: "up" } }, patience: { idle: 100 } };
  const { load, dir, host } = hosted({ "life.mjs": source, life: "" }, options);
  const life = () => fs.readFileSync(path.join(dir, "life"), "utf8");
  const { call, code } = await load("life.mjs");
  expect(life()).toBe("");
  const pid = await call("pid").output();
  clock.advance(100);
  await expect.poll(() => isAlive(pid), soon).toBe(false);
  expect(life()).toBe("up down ");
  const last = call("pid");
  host.retire(code);
  expect(await last.output()).not.toBe(pid);
  await expect.poll(life, soon).toBe("up down up down ");
  await expect.poll(() => fs.readdirSync(path.join(dir, ".cache")), soon).toEqual([]);
});

test("closing ends the processes, and their calls report nothing", async () => {
  const { call, host } = await withTools(waits);
  const pid = await call("pid").output();
  const waiting = call("wait", "never", { secrets: [token] });
  await started(waiting);
  await host.close();
  expect([isAlive(pid), waiting.outcomes]).toEqual([false, []]);
});

test("a call of code that is not stored fails and says so", async () => {
  const { caller } = hosted();
  expect((await caller("gone")("tool").fault()).message).toContain("not in the store");
});

test("going from busy to idle many times leaks no listeners", async () => {
  const warnings: Error[] = [];
  const note = (warning: Error) => void warnings.push(warning);
  process.on("warning", note);
  const { call } = await withTools("");
  for (let count = 0; count < 50; count++) await call("pid").output();
  process.off("warning", note);
  expect(warnings).toEqual([]);
});

test("aborting a cpu tool ends the programs that it started", async () => {
  const { call, dir } = await withTools(
    `it: { cpu: true, run: (_, ctx) => ctx.spawn(["sh", "-c", "echo $$ > part; mv part pid; exec sleep 60"]) }`,
  );
  const running = call("it");
  await expect.poll(() => fs.existsSync(path.join(dir, "pid")), soon).toBe(true);
  const pid = Number(fs.readFileSync(path.join(dir, "pid"), "utf8"));
  running.call.abort("timeout");
  await expect.poll(() => isAlive(pid), soon).toBe(false);
});

test("a plugin's process outlives SIGINT", async () => {
  const { call } = await withTools("");
  const pid = await call("pid").output();
  process.kill(pid, "SIGINT");
  expect(await call("pid").output()).toBe(pid);
});

test("a process that was only inspected is not kept once there are many", async () => {
  const names = Array.from({ length: 10 }, (_, index) => `s${index}.mjs`);
  const { load, dir } = hosted(Object.fromEntries(names.map((name) => [name, "export default { run() {} };"])));
  await Promise.all(names.map((name) => load(name)));
  await expect.poll(() => fs.readdirSync(path.join(dir, ".cache")).length, soon).toBe(8);
});
