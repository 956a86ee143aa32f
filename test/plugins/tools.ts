import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { expect, onTestFinished } from "vitest";
import { createHost } from "../../src/host/create-host.ts";
import type { CallRequest } from "../../src/host/host.ts";
import type { Fault, FunctionMessage, Outcome } from "../../src/model/calls.ts";
import { systemClock } from "../../src/model/clock.ts";
import { fromText, type Json } from "../../src/model/json.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import { silentLogger } from "../../src/model/logger.ts";

export const valueBytes = 200_000;
export const budget = { total: {}, spent: { tokens: 0, usd: 0 } };

/** The bundled tools in a real host. The project folder is `dir`, alone in `parent`. Both go when the test ends. */
export async function openTools(options = {}) {
  const parent = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "regraft-tools-")));
  const dir = path.join(parent, "project");
  fs.mkdirSync(path.join(dir, ".regraft"), { recursive: true });
  const host = createHost({
    cacheDir: path.join(dir, ".regraft", "cache"),
    loadBundle: async () => undefined,
    secret: () => expect.unreachable(),
    pluginConfig: {},
    workDir: dir,
    limits: { ...defaultLimits, valueBytes },
    clock: systemClock,
    logger: silentLogger,
    ...options,
  });
  onTestFinished(async () => {
    await host.close();
    fs.rmSync(parent, { recursive: true });
  });
  const plugins = (await host.bundled()).flatMap(({ manifest }) => (manifest.kind === "plugin" ? [manifest] : []));
  let count = 0;

  function start(name: string, input: Json, more: Partial<CallRequest> = {}) {
    let ended!: (outcome: Outcome) => void;
    let said!: (messages: readonly FunctionMessage[]) => void;
    const outcome = new Promise<Outcome>((resolve) => (ended = resolve));
    const firstSaid = new Promise<readonly FunctionMessage[]>((resolve) => (said = resolve));
    const code = plugins.find((plugin) => plugin.name === name)?.code ?? "";
    const ids = { runId: "run", stepId: "step", attempt: 1, idempotencyKey: `run:${++count}` };
    const call = host.call(
      { code, kind: "tool", name, ...ids, input: JSON.stringify(input), ...more },
      { ended, said, log() {}, progress() {}, queue() {}, charge() {}, reserve: () => expect.unreachable() },
    );
    return { call, outcome, firstSaid };
  }

  async function run(...given: Parameters<typeof start>): Promise<Json> {
    const outcome = await start(...given).outcome;
    return outcome.kind === "completed" ? fromText(outcome.output) : expect.unreachable(JSON.stringify(outcome));
  }

  async function fail(...given: Parameters<typeof start>): Promise<Fault> {
    const outcome = await start(...given).outcome;
    return outcome.kind === "failed" ? outcome.fault : expect.unreachable(JSON.stringify(outcome));
  }

  return { parent, dir, plugins, start, run, fail };
}

export function refused(code: string, message = ""): object {
  return { code, permanent: true, message: expect.stringContaining(message) };
}
