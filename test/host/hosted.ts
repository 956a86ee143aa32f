import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { onTestFinished } from "vitest";
import { createHost } from "../../src/host/create-host.ts";
import type { Bundle, Call, CallListener, CallRequest } from "../../src/host/host.ts";
import type { HostOptions } from "../../src/host/options.ts";
import type { Fault, FunctionMessage, History, Outcome } from "../../src/model/calls.ts";
import { systemClock } from "../../src/model/clock.ts";
import { RegraftError } from "../../src/model/errors.ts";
import type { Json } from "../../src/model/json.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import type { Usage } from "../../src/model/workflow.ts";

export const token = "s3cr3t/t0ken+value?";
export const budget = { total: {}, spent: { tokens: 0, usd: 0 } };
export const history: History = { seed: "seed", startedAt: 0, budget, calls: [], deliveries: [], optional: [] };

/** A call, with all that it has reported. */
export function observe(start: (listener: CallListener) => Call) {
  const seen = {
    outcomes: [] as Outcome[],
    logs: [] as string[],
    progress: [] as [string, Json][],
    said: [] as FunctionMessage[],
    charges: [] as Usage[],
  };
  let ended!: (outcome: Outcome) => void;
  const outcome = new Promise<Outcome>((resolve) => (ended = resolve));
  const call = start({
    ended: (result) => (seen.outcomes.push(result), ended(result)),
    log: (level, message) => void seen.logs.push(`${level} ${message}`),
    progress: (message, data) => void seen.progress.push([message, data]),
    said: (messages) => void seen.said.push(...messages),
    queue() {},
    charge: (usage) => void seen.charges.push(usage),
    async reserve({ most }) {
      if (most.tokens > 100) throw new RegraftError("budget_exceeded", "only 100 tokens are left");
      return most;
    },
  });
  return {
    ...seen,
    call,
    outcome,
    async output(): Promise<any> {
      const result = await outcome;
      if (result.kind !== "completed") throw new Error(JSON.stringify(result));
      return JSON.parse(result.output);
    },
    async fault(): Promise<Fault> {
      const result = await outcome;
      if (result.kind !== "failed") throw new Error(JSON.stringify(result));
      return result.fault;
    },
  };
}

/** A real host on a temporary project folder. Child processes start from dist/, so the package must be built. */
export function hosted(files: Record<string, string | Uint8Array> = {}, options: Partial<HostOptions> = {}) {
  const dir = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "regraft host ")));
  const stored = new Map<string, Bundle>();
  const logged: string[] = [];
  const log = (_fields: object, message: string) => void logged.push(message);
  const host = createHost({
    cacheDir: path.join(dir, ".cache"),
    workDir: dir,
    loadBundle: async (code) => stored.get(code),
    secret(name) {
      if (name !== "TOKEN") throw new RegraftError("unknown_secret", `there is no secret ${name}`);
      return token;
    },
    pluginConfig: {},
    limits: defaultLimits,
    clock: systemClock,
    logger: { debug: log, info: log, warn: log, error: log },
    ...options,
  });
  onTestFinished(async () => {
    await host.close();
    fs.rmSync(dir, { recursive: true, force: true });
  });

  function write(name: string, content: string | Uint8Array): void {
    fs.mkdirSync(path.dirname(path.join(dir, name)), { recursive: true });
    fs.writeFileSync(path.join(dir, name), content);
  }
  for (const [name, content] of Object.entries(files)) write(name, content);

  let keys = 0;
  function request(code: string, name: string, input: unknown, more: Partial<CallRequest> = {}): CallRequest {
    const identity = { runId: "run", stepId: name, attempt: 1, idempotencyKey: `key-${++keys}` };
    return { code, kind: "tool", name, ...identity, input: JSON.stringify(input), ...more };
  }
  const caller =
    (code: string) =>
    (name: string, input: unknown = null, more: Partial<CallRequest> = {}) =>
      observe((listener) => host.call(request(code, name, input, more), listener));

  return {
    dir,
    host,
    stored,
    logged,
    write,
    request,
    caller,
    async load(file: string) {
      const bundle = await host.bundle(path.join(dir, file));
      stored.set(bundle.code, bundle);
      return { bundle, code: bundle.code, manifest: await host.inspect(bundle), call: caller(bundle.code) };
    },
  };
}

/** A plugin in a child process, given the source of its tools. */
export async function withTools(tools: string, options: Partial<HostOptions> = {}) {
  const prelude = `import fs from "node:fs"; import { setTimeout as sleep } from "node:timers/promises";`;
  const source = `${prelude} export default { name: "test", tools: { pid: { run: () => process.pid },\n${tools} } };`;
  const project = hosted({ "plugins/test.ts": source }, options);
  return { ...project, ...(await project.load("plugins/test.ts")) };
}

/** A process that has ended but that nobody has waited for counts as gone. */
export function isAlive(pid: number): boolean {
  try {
    process.kill(pid, 0);
    return process.platform !== "linux" || !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));
  } catch {
    return false;
  }
}

export const soon = { timeout: 20_000, interval: 20 };
