import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { build } from "esbuild";
import { expect, onTestFinished, test } from "vitest";
import { hosted, isAlive, soon } from "./hosted.ts";

const plugin = `import fs from "node:fs"; import { setTimeout as sleep } from "node:timers/promises";
async function family(ctx) {
  void ctx.spawn(["sh", "-c", "sleep 60 & echo $PPID $$ $! > part; mv part pids; wait"]);
  while (!fs.existsSync("pids")) await sleep(10);
}
export default { name: "p", tools: {
  spin: { async run(_, ctx) { await family(ctx); for (const end = Date.now() + 60_000; Date.now() < end; ); } },
  env: { run: async (_, ctx) => [Object.keys(process.env), (await ctx.spawn(["env"])).stdout] },
  overflow: { run() { for (const kept = []; kept.length < 1000; ) kept.push(new Array(1e5).fill(0.5)); } },
} };`;

/** A process that has a host, makes one call, prints its outcome and never closes the host. */
async function daemonCalling(tool: string, env: Record<string, string> = {}) {
  const { dir } = hosted({ "p.mjs": plugin });
  const contents = `
    import { createHost } from "./src/host/create-host.ts";
    import { systemClock as clock } from "./src/model/clock.ts";
    import { defaultLimits as limits } from "./src/model/limits.ts";
    import { silentLogger as logger } from "./src/model/logger.ts";
    const host = createHost({ cacheDir: "cache", workDir: ".", pluginConfig: {}, limits, clock, logger });
    const { code } = await host.inspect(await host.bundle("p.mjs"));
    host.call({ code, kind: "tool", name: "${tool}", input: "null" }, { ended: (outcome) => console.log(JSON.stringify(outcome)) });`;
  const outfile = path.join(dir, "daemon/main.mjs");
  await build({
    stdin: { contents, resolveDir: "." },
    outfile,
    bundle: true,
    format: "esm",
    platform: "node",
    external: ["esbuild"],
  });
  fs.mkdirSync(path.join(dir, "daemon/node_modules"));
  fs.symlinkSync(process.cwd(), path.join(dir, "daemon/node_modules/regraft"));
  fs.symlinkSync(path.resolve("node_modules/esbuild"), path.join(dir, "daemon/node_modules/esbuild"));
  const daemon = spawn(process.execPath, [outfile], {
    cwd: dir,
    env: { ...process.env, ...env },
    stdio: ["ignore", "pipe", "inherit"],
  });
  onTestFinished(() => void daemon.kill("SIGKILL"));
  let printed = "";
  daemon.stdout.on("data", (chunk) => (printed += chunk));
  const closed = once(daemon, "close");
  return {
    daemon,
    outcome: () => closed.then(() => JSON.parse(printed)),
    async pids() {
      await expect.poll(() => fs.existsSync(path.join(dir, "pids")), soon).toBe(true);
      return fs.readFileSync(path.join(dir, "pids"), "utf8").split(" ").map(Number);
    },
  };
}

test.each(["daemon", "plugin"])(
  "after kill -9 of the %s, no spinning plugin, child or grandchild is left",
  async (victim) => {
    const { daemon, pids } = await daemonCalling("spin");
    const family = await pids();
    expect(family.map(isAlive)).toEqual([true, true, true]);
    process.kill(victim === "daemon" ? daemon.pid! : family[0]!, "SIGKILL");
    await expect.poll(() => family.map(isAlive), soon).toEqual([false, false, false]);
  },
);

test("children get none of the daemon's own variables, and an idle one does not keep it alive", async () => {
  const { outcome } = await daemonCalling("env", {
    REGRAFT_SECRET_A: "x",
    CREDENTIALS_DIRECTORY: "x",
    KEPT_VARIABLE: "x",
  });
  const { output } = await outcome();
  expect(output.match(/KEPT_VARIABLE|REGRAFT_\w+|CREDENTIALS_DIRECTORY/g)).toEqual(["KEPT_VARIABLE", "KEPT_VARIABLE"]);
});

test("a heap overflow is named as the cause", async () => {
  const { outcome } = await daemonCalling("overflow", { NODE_OPTIONS: "--max-old-space-size=64" });
  expect(await outcome()).toEqual({ kind: "lost", crashed: true, message: expect.stringContaining("heap overflow") });
});
