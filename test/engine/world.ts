import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { onTestFinished, vi } from "vitest";
import { owner } from "../../src/model/actor.ts";
import { createManualClock } from "../../src/model/clock.ts";
import { RegraftError } from "../../src/model/errors.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import { silentLogger } from "../../src/model/logger.ts";
import { assemble } from "../../src/runtime/assemble.ts";
import { createFileVault } from "../../src/store/file-vault.ts";
import { openSqliteStore } from "../../src/store/sqlite/index.ts";

export const until = (check) => vi.waitFor(check, { interval: 2, timeout: 10_000 });

/** A step that calls the `work` tool, under its own id unless `input` has a `name`. */
export const work = (id, fields = {}, input = {}) => ({ id, tool: "work", input: { name: id, ...input }, ...fields });

/**
 * The whole engine on a real store that can be made to fail. The `work` tool notes its `name`, waits for
 * `release(name)` if `hold` is set, then does the `deeds` entry of that name, or returns its `value` or name.
 */
export async function world(workflows, deeds = {}) {
  const clock = createManualClock();
  const disk = await openSqliteStore(":memory:");
  const cacheDir = fs.mkdtempSync(path.join(os.tmpdir(), "regraft-"));
  const holds = new Map();
  const gone = () => new RegraftError("unavailable", "the disk is full");
  const used: Record<string, number> = {};
  let pending = 0;
  let answered = 0;

  const faulty = {
    ...disk,
    async commit(changes) {
      const trouble = self.down ? "before" : self.trouble(changes);
      if (trouble !== "before") {
        const refusals = await disk.commit(changes);
        if (!trouble) return refusals;
      }
      self.failures++;
      throw gone();
    },
    claim: (runId) => (self.down ? Promise.reject(gone()) : disk.claim(runId)),
  };
  const counted = Object.entries<any>(faulty).map(([name, call]) => [
    name,
    (...args) => {
      used[name] = (used[name] ?? 0) + 1;
      pending++;
      return call(...args).finally(() => {
        pending--;
        answered++;
      });
    },
  ]);

  async function run(input, ctx) {
    self.calls.push(input.name);
    if (input.hold) {
      await new Promise((resolve, reject) => {
        holds.set(input.name, resolve);
        ctx.signal.addEventListener("abort", () => reject(ctx.signal.reason));
      });
    }
    return deeds[input.name]?.(ctx) ?? input.value ?? input.name;
  }

  async function open() {
    const runtime = await assemble({
      dir: undefined,
      watch: false,
      modules: [
        { name: "work", tools: { work: { run } } },
        ...[workflows].flat().map((each) => ("steps" in each ? { id: "w", ...each } : each)),
      ],
      store: Object.fromEntries(counted),
      vault: createFileVault({ env: {} }),
      limits: defaultLimits,
      logger: { ...silentLogger, error: (_, message) => self.errors.push(message) },
      interruptUrl: (id) => self.interruptUrl(id),
      cacheDir,
      clock,
    });
    await runtime.engine.recover();
    Object.assign(self, { runtime, engine: runtime.engine });
    await self.settle();
  }

  const self: any = {
    clock,
    disk,
    /** How often each of the store's methods was called. */
    used,
    calls: [],
    errors: [],
    /** While true, nothing can be written. */
    down: false,
    /** Says whether a commit fails `"before"` or `"after"` it is written. */
    trouble: () => undefined,
    failures: 0,
    interruptUrl: () => "",
    failNext(when) {
      self.trouble = () => {
        self.trouble = () => undefined;
        return when;
      };
    },
    release: (name) => holds.get(name)(),
    /** Resolves once the engine has done all that it can without time passing. */
    async settle() {
      for (let quiet = 0; quiet < 8;) {
        // The store can be asked, and answer, between two looks.
        const before = answered;
        await new Promise(setImmediate);
        quiet = pending > 0 || answered > before ? 0 : quiet + 1;
      }
    },
    /** Moves the clock, a number of times, and lets the engine act on each. */
    async pass(milliseconds, times = 1) {
      await self.settle();
      for (let time = 0; time < times; time++) {
        clock.advance(milliseconds);
        await self.settle();
      }
    },
    async start(input?, more?) {
      const { id } = await self.engine.start({ workflow: "w", input, ...more }, owner);
      await self.settle();
      return id;
    },
    async finish(name) {
      self.release(name);
      await self.settle();
    },
    status: async (runId) => (await disk.run(runId))?.status,
    stream: (request, signal = new AbortController().signal) => self.engine.events(request, signal),
    async history(request) {
      const found: any[] = [];
      for await (const batch of self.stream({ ...request, historyOnly: true })) found.push(...batch);
      return found;
    },
    async restart() {
      await self.runtime.close(0);
      await open();
    },
  };
  await open();
  onTestFinished(async () => {
    await self.runtime.close(0);
    await disk.close();
    fs.rmSync(cacheDir, { recursive: true, force: true });
  });
  return self;
}
