import path from "node:path";
import { RegraftError } from "../model/errors.ts";
import { buildBundle } from "./bundle/build.ts";
import { readBundled } from "./bundle/bundled.ts";
import { inert, type Runner } from "./call-table.ts";
import { consult } from "./consult.ts";
import { manifestOf, readModule, type UserModule } from "./executor/module.ts";
import type { Call, CallListener, Host, Manifest } from "./host.ts";
import { createKeyLocks } from "./key-locks.ts";
import { createLocalRunner, type RunnerSetting } from "./local-runner.ts";
import { createMcpServers, type McpHost } from "./mcp/servers.ts";
import { defaultPatience, type HostOptions } from "./options.ts";
import { createProcessGroups } from "./process/groups.ts";
import { createProcessPool } from "./process/pool.ts";
import { createQuarantine } from "./quarantine.ts";
import { remoteCode } from "./workers/tools.ts";
import { createWorkers, type WorkerHost } from "./workers/workers.ts";

export function createHost(options: HostOptions): Host & McpHost & WorkerHost {
  const setting: RunnerSetting = {
    ...options,
    workDir: path.resolve(options.workDir),
    cacheDir: path.resolve(options.cacheDir),
    limits: Object.freeze({ ...options.limits }),
    patience: { ...defaultPatience, ...options.patience },
    locks: createKeyLocks(),
    groups: createProcessGroups(),
  };
  const workers = createWorkers(setting);
  const local = new Map<string, Runner>([[remoteCode, workers.runner]]);
  const pool = createProcessPool(setting);
  const servers = createMcpServers(setting);
  const quarantine = createQuarantine();
  let bundled: ReturnType<Host["bundled"]> | undefined;
  let closing: Promise<void> | undefined;

  function runLocally(module: UserModule, code: string): Manifest {
    if (local.has(code)) throw new RegraftError("invalid_plugin", `two modules are named "${module.name}"; rename one`);
    local.set(code, createLocalRunner(module, setting));
    return manifestOf(module, code);
  }

  function runnerOf(code: string, alone = false): Runner {
    if (closing) throw new RegraftError("unavailable", "Regraft is stopping");
    return local.get(code) ?? servers.runner(code) ?? (alone ? pool.alone(code) : pool.shared(code));
  }

  async function loadBundled(): ReturnType<Host["bundled"]> {
    return (await readBundled()).map(({ bundle, name, exported }) => ({
      bundle,
      manifest: runLocally(readModule(exported, { file: name, compileSchemas: false }), bundle.code),
    }));
  }

  async function close(): Promise<void> {
    await Promise.all([pool, servers, ...local.values()].map((runner) => runner.close()));
    workers.close();
    await setting.groups.close();
  }

  return {
    bundle: (file) => buildBundle(file, setting.workDir),
    inspect: (bundle) => pool.inspect(bundle),
    bundled: () => (bundled ??= loadBundled()),
    adopt(exported) {
      const module = readModule(exported, { file: "", compileSchemas: true });
      // The name is all that stays the same when the application restarts.
      return runLocally(module, `${module.kind}:${module.name}`);
    },
    call(request, listener) {
      const { locks } = setting;
      const start = (heard: CallListener): Call =>
        closing ? inert : runnerOf(request.code, request.alone).call(request, heard);
      const whenOwnTurn = (): Call =>
        locks.whenFree(request.idempotencyKey, () => (request.alone ? quarantine(listener, start) : start(listener)));
      return request.cleansUp ? locks.whenFree(request.runId, whenOwnTurn) : whenOwnTurn();
    },
    consult: (question) => consult(question, () => runnerOf(question.code), setting.patience.consult),
    warm: async (code) => (closing || local.has(code) || servers.runner(code) ? undefined : pool.shared(code).spawned),
    serve: servers.serve,
    workers,
    drain: workers.drain,
    retire(code) {
      pool.retire(code);
      servers.retire(code);
    },
    close: () => (closing ??= close()),
  };
}
