import { mkdtemp, rm } from "node:fs/promises";
import os from "node:os";
import path from "node:path";
import type { Finding } from "../definition/findings.ts";
import { record } from "../definition/shape/collections.ts";
import { modelFields, withModelSettings } from "../definition/shape/models.ts";
import type { Answer, Engine } from "../engine/engine.ts";
import { type Clock, systemClock } from "../model/clock.ts";
import { RegraftError } from "../model/errors.ts";
import type { Json, JsonObject } from "../model/json.ts";
import { defaultLimits, type Limits } from "../model/limits.ts";
import { type Logger, silentLogger } from "../model/logger.ts";
import type { ModelSettings } from "../model/models.ts";
import type { InterruptView } from "../model/views.ts";
import type { Budget } from "../model/workflow.ts";
import { checkOptions } from "../sdk/file-spelling.ts";
import { copyJson } from "../sdk/json-copy.ts";
import { createFileVault } from "../store/file-vault.ts";
import { openSqliteStore } from "../store/sqlite/index.ts";
import type { Store } from "../store/store.ts";
import { assemble } from "./assemble.ts";
import { type Acting, actorOf, embed, type EmbeddedEngine, readBudget } from "./embedded.ts";
import { type Tracer, traceWith } from "./tracing.ts";

export interface EngineOptions {
  /** The path of an SQLite file, or a store that you open and close yourself. Default: in memory, gone with the engine. */
  readonly store?: string | Store;
  /** Scripts, graphs, and workflow documents with an `id`. Their code runs in this process. */
  readonly workflows?: readonly object[];
  /** Plugins, which run in this process. */
  readonly plugins?: readonly object[];
  /** A folder whose `workflows/` and `plugins/` are loaded too, as the daemon loads them. Its `.regraft/` is not used. */
  readonly dir?: string;
  /** Each plugin's `setup(config)`, by its name. */
  readonly pluginConfig?: Readonly<Record<string, Json>>;
  /** Model providers by name, each as `regraft.yaml` spells it. */
  readonly providers?: ModelSettings["providers"];
  /** For a call that names no model, as `provider/model`. */
  readonly defaultModel?: string;
  /** Dollars for a million tokens, by `provider/model`. */
  readonly prices?: ModelSettings["prices"];
  /** Secrets by name, besides the `REGRAFT_SECRET_*` variables. */
  readonly secrets?: Readonly<Record<string, string>>;
  /** Default: the system's. With `createManualClock()` a test decides when sleeps, back-offs and timeouts end. */
  readonly clock?: Clock;
  /** Gets a span for each run and each attempt. */
  readonly tracer?: Tracer;
  /** Called once for each open interrupt. What it returns is the answer; with nothing, the interrupt stays open. */
  readonly onInterrupt?: (interrupt: InterruptView) => Reply | Promise<Reply>;
  /** For a run that has none of its own. */
  readonly defaultBudget?: Budget;
  readonly limits?: Partial<Limits>;
  /** Default: silence. A pino logger fits. */
  readonly logger?: Logger;
  /** For tests: runs every script and agent again from the top for each result, which shows at once if one cannot be replayed. */
  readonly alwaysReplay?: boolean;
}

const optionNames = [
  "store",
  "workflows",
  "plugins",
  "dir",
  "pluginConfig",
  "providers",
  "defaultModel",
  "prices",
  "secrets",
  "clock",
  "tracer",
  "onInterrupt",
  "defaultBudget",
  "limits",
  "logger",
  "alwaysReplay",
] satisfies (keyof EngineOptions)[];

type Reply = (Answer & Acting) | undefined;

/** Checks the options about models as the keys of `regraft.yaml` are checked. */
function pluginConfigOf({ pluginConfig, providers, defaultModel, prices }: EngineOptions): JsonObject {
  const report = ({ path: place, message, hint }: Finding): never => {
    const option = place.join(".").replace("default_model", "defaultModel");
    throw new RegraftError("invalid_request", `${option}, in createEngine: ${message}; ${hint}`);
  };
  const rules = { what: "an option of createEngine", code: "invalid_request" } as const;
  const given = copyJson({ providers, default_model: defaultModel, prices }, rules);
  const at = { path: [], report };
  return withModelSettings(pluginConfig, record(modelFields).read(given, at) ?? {}, at);
}

/** Hands each interrupt to the application until `signal` aborts. */
async function respond(
  engine: Engine,
  responder: NonNullable<EngineOptions["onInterrupt"]>,
  logger: Logger,
  signal: AbortSignal,
): Promise<void> {
  const asked = new Set<string>();
  const ask = async (interrupt: InterruptView): Promise<void> => {
    try {
      const reply = await responder(interrupt);
      if (reply) await engine.answer(interrupt.id, reply, actorOf(reply));
    } catch (error) {
      if (signal.aborted) return;
      logger.error({ err: error, interrupt: interrupt.id }, "onInterrupt failed, and the interrupt stays open");
      if (logger === silentLogger)
        process.emitWarning(`onInterrupt failed, and ${interrupt.id} stays open: ${String(error)}`);
    }
  };
  for await (const interrupt of engine.watchInterrupts(undefined, signal)) {
    if (interrupt.status !== "open") asked.delete(interrupt.id);
    else if (!asked.has(interrupt.id)) void ask(interrupt);
    if (interrupt.status === "open") asked.add(interrupt.id);
  }
}

/** Starts the engine inside this process, and takes up the unfinished runs in its store. It lives until `close()`. */
export async function createEngine(options: EngineOptions = {}): Promise<EmbeddedEngine> {
  // A misspelt `store` would lose every run, and a misspelt `defaultBudget` every limit.
  checkOptions(options, { of: "createEngine", known: optionNames, code: "invalid_request" });
  checkOptions(options.limits ?? {}, { of: "limits", known: Object.keys(defaultLimits), code: "invalid_request" });
  const defaultBudget = readBudget(options.defaultBudget);
  const pluginConfig = pluginConfigOf(options);
  const { store: given = ":memory:", clock = systemClock, logger = silentLogger, tracer, onInterrupt } = options;
  const vault = createFileVault({ env: process.env });
  for (const [name, value] of Object.entries(options.secrets ?? {})) await vault.set(name, value);
  const store = typeof given === "string" ? await openSqliteStore(given) : given;
  const cacheDir = await mkdtemp(path.join(os.tmpdir(), "regraft-"));
  const release = async (): Promise<void> => {
    if (store !== given) await store.close();
    await rm(cacheDir, { recursive: true, force: true });
  };
  const tracing = tracer && traceWith({ tracerFor: () => tracer, messages: true, pluginConfig, logger });
  const runtime = await assemble({
    ...options,
    dir: options.dir === undefined ? undefined : path.resolve(options.dir),
    defaultBudget,
    pluginConfig,
    watch: false,
    modules: [...(options.plugins ?? []), ...(options.workflows ?? [])],
    limits: { ...defaultLimits, ...options.limits },
    observers: tracing && [tracing],
    store,
    vault,
    cacheDir,
    clock,
    logger,
  }).catch(async (error: unknown) => {
    await release();
    throw error;
  });

  await runtime.engine.recover();
  const stop = new AbortController();
  const responding =
    onInterrupt &&
    respond(runtime.engine, onInterrupt, logger, stop.signal).catch((error: unknown) =>
      logger.error({ err: error }, "interrupts are no longer answered"),
    );
  return embed(runtime, async (grace) => {
    stop.abort();
    await responding;
    await runtime.close(grace).finally(release);
  });
}
