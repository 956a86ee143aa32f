import path from "node:path";
import { RegraftError } from "../../model/errors.ts";
import { isObject, type Json, type ValueLimits } from "../../model/json.ts";
import type { Usage } from "../../model/workflow.ts";
import { copyJson } from "../../sdk/json-copy.ts";
import type { ToolContext } from "../../sdk/plugin.ts";
import type { CallRequest } from "../host.ts";
import { cut } from "../mask.ts";
import type { ProcessGroups } from "../process/groups.ts";
import { unwatched } from "../replay/session.ts";
import type { Execution } from "./execution.ts";
import { describe } from "./fault.ts";
import { queueFor } from "./queueing.ts";
import { spawnFor } from "./spawn.ts";

export interface Surroundings {
  readonly workDir: string;
  readonly limits: ValueLimits;
  readonly groups: ProcessGroups;
}

// All of it is journalled, so a loop that logs must not fill the disk.
const mostLines = 1000;
const longestLine = 8192;
const largestData = 65_536;
const levels: readonly unknown[] = ["debug", "info", "warn", "error"];

/** Its members are its own, so that it can be destructured and spread. */
export function createContext(request: CallRequest, execution: Execution, surroundings: Surroundings): ToolContext {
  const { id } = execution;
  const { agentFolder } = request;
  const cwd = agentFolder === undefined ? surroundings.workDir : path.resolve(surroundings.workDir, agentFolder);
  let logs = 0;
  let reports = 0;
  return {
    runId: request.runId,
    stepId: request.stepId,
    attempt: request.attempt,
    idempotencyKey: request.idempotencyKey,
    trace: request.trace && { ...request.trace },
    // In the daemon's own process these are the engine's values, which nothing may change.
    config: request.config ? structuredClone(request.config) : {},
    lessons: request.lessons ?? [],
    workDir: surroundings.workDir,
    cwd,
    underAgent: agentFolder !== undefined,
    limits: surroundings.limits,
    get signal() {
      return execution.signal;
    },
    log(message: unknown, level: unknown = "info") {
      if (!admits(++logs, "log lines", execution)) return;
      // Someone who is used to `console.log` puts a value where the level goes.
      const isLevel = typeof level === "string" && levels.includes(level);
      const text = isLevel ? describe(message) : `${describe(message)} ${describe(level)}`;
      execution.report({ type: "log", id, level: isLevel ? level : "info", message: lineOf(text, execution) });
    },
    progress(message, data) {
      if (!admits(++reports, "progress reports", execution)) return;
      execution.report({ type: "progress", id, message: lineOf(message, execution), data: dataOf(data, execution) });
    },
    stream: (text) => execution.stream(describe(text)),
    queue: (what, wait) => unwatched(queueFor(execution, describe(what), wait)),
    secret: (name) => unwatched(fetchSecret(name, execution)),
    spawn: (command, options = {}) =>
      unwatched(spawnFor(execution, command, options, { ...surroundings, workDir: cwd })),
    reserve: (reservation) => unwatched(reserve(reservation, execution)),
    usage: (spent) => execution.report({ type: "charge", id, usage: usageOf(spent, "ctx.usage") }),
  };
}

function admits(count: number, what: string, execution: Execution): boolean {
  if (count === mostLines + 1) {
    const message = `an attempt keeps ${mostLines} ${what}; the rest are dropped`;
    execution.report({ type: "log", id: execution.id, level: "warn", message });
  }
  return count <= mostLines;
}

function lineOf(message: unknown, execution: Execution): string {
  return cut(execution.mask.text(describe(message)), longestLine);
}

function dataOf(data: unknown, execution: Execution): Json {
  const value = execution.mask.value(copyJson(data, { what: "the data of ctx.progress", code: "invalid_call" }));
  const text = JSON.stringify(value);
  return text.length > largestData ? cut(text, longestLine) : value;
}

async function fetchSecret(name: unknown, execution: Execution): Promise<string> {
  if (typeof name !== "string") throw new RegraftError("invalid_call", "ctx.secret takes the name of a secret");
  const { secret = "" } = await execution.ask({ secret: name });
  execution.mask.add(secret);
  return secret;
}

async function reserve(given: unknown, execution: Execution): Promise<Usage> {
  const { most, least, unpriced } = isObject(given) ? given : { most: null, least: null, unpriced: null };
  const reservation = {
    most: usageOf(most, "most, in ctx.reserve,"),
    ...(least !== undefined && { least: usageOf(least, "least, in ctx.reserve,") }),
    ...(unpriced === true && { unpriced }),
  };
  const { granted = reservation.most } = await queueFor(execution, "the budget", execution.ask({ reservation }));
  return granted;
}

/** A NaN or a negative amount would switch a budget off. */
function usageOf(given: unknown, what: string): Usage {
  const isAmount = (amount: unknown): amount is number => Number.isFinite(amount) && Number(amount) >= 0;
  if (isObject(given)) {
    const { tokens = 0, usd = 0, ...others } = given;
    if (isAmount(tokens) && isAmount(usd) && Object.keys(others).length === 0)
      return { tokens: Math.ceil(tokens), usd };
  }
  throw new RegraftError("invalid_call", `${what} takes { tokens, usd }, each a number from 0, not ${describe(given)}`);
}
