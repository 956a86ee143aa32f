import { setImmediate as turn } from "node:timers/promises";
import type { RunningFunction } from "../../../src/host/function.ts";
import { startFunction } from "../../../src/host/replay/index.ts";
import { grace } from "../../../src/host/replay/turns.ts";
import type { Delivery, FunctionMessage, History } from "../../../src/model/calls.ts";
import { createManualClock } from "../../../src/model/clock.ts";
import type { Json } from "../../../src/model/json.ts";
import { defaultLimits } from "../../../src/model/limits.ts";
import type { Budget } from "../../../src/model/workflow.ts";
import type { AgentContext } from "../../../src/sdk/plugin.ts";

export type Call = Extract<FunctionMessage, { type: "call" }>;
export type Remark = Exclude<FunctionMessage, { type: "call" | "idle" }>;
export type Answer = Partial<Pick<Delivery, "output" | "fault" | "usage">>;
export type Body = (ctx: AgentContext) => unknown;

export const startedAt = 1_000_000;

/** The engine's side of the protocol, in memory: a journal, and executions of a function over it. */
export function createDriver(total: Budget = {}, seed = "seed") {
  const calls = new Map<string, Call>();
  const remarks = new Map<string, Remark>();
  const deliveries: Delivery[] = [];
  const pending = new Map<string, Call>();
  const clock = createManualClock();
  let spent = { tokens: 0, usd: 0 };
  let optional: string[] = [];
  let running: RunningFunction | undefined;

  const charge = ({ tokens, usd }: typeof spent) => (spent = { tokens: spent.tokens + tokens, usd: spent.usd + usd });

  const record = (message: FunctionMessage) => {
    if (message.type === "idle" || calls.has(message.key) || remarks.has(message.key)) return;
    if (message.type === "call") for (const map of [calls, pending]) map.set(message.key, message);
    else remarks.set(message.key, message);
    if (message.type === "spend") charge(message.usage);
  };

  function start(body: Body, { script = true, base = {}, limits = defaultLimits } = {}) {
    const controller = new AbortController();
    const batches: FunctionMessage[][] = [];
    const turns: boolean[] = [];
    let idleAt = -1;
    let ended = false;
    let changed = () => {};
    const history: History = {
      seed,
      startedAt,
      budget: { total, spent: { tokens: 0, usd: 0 } },
      calls: [...calls.values()].map(({ key, call }) => ({ key, label: call.label ?? call.name })),
      deliveries: [...deliveries],
      optional,
    };
    const send = (messages: readonly FunctionMessage[]) => {
      batches.push([...messages]);
      for (const message of structuredClone(messages)) {
        record(message);
        if (message.type === "idle") idleAt = message.delivered;
      }
      changed();
    };
    const { signal } = controller;
    const run = (_input: Json, ctx: AgentContext) => body(ctx);
    const setup = { run, input: null, base, script, history, limits, signal, send };
    const execution = startFunction({ ...setup, turn: (on) => turns.push(on) }, clock);
    running = execution;
    const end = () => {
      ended = true;
      changed();
    };
    execution.result.then(end, end);
    return {
      ...execution,
      batches,
      turns,
      ended: () => ended,
      abort() {
        controller.abort();
        running = undefined;
      },
      /** Resolves once it has ended, or is idle with every result taken. */
      rest: () =>
        new Promise<void>((resolve) => {
          changed = () => {
            if (ended || idleAt === deliveries.length) resolve();
          };
          changed();
        }),
    };
  }

  function finish(call: Call, { output = null, ...rest }: Answer = { output: call.input }) {
    if (rest.usage) charge(rest.usage);
    const at = startedAt + 10 * (deliveries.length + 1);
    const delivery = { key: call.key, at, output, ...rest, budget: { total, spent } };
    pending.delete(call.key);
    deliveries.push(delivery);
    running?.deliver(delivery);
  }

  return {
    start,
    finish,
    deliveries,
    calls: () => [...calls.values()],
    remarks: () => [...remarks.values()],
    pending: () => [...pending.values()],
    spent: () => spent,
    /** Ends the unfinished call that has this name. */
    finishNamed(name: string, answer?: Answer) {
      const call = [...pending.values()].find((each) => each.call.name === name);
      if (!call) throw new Error(`no call of ${name} is unfinished`);
      finish(call, answer);
    },
    /** What `resume --latest` does to the history. */
    takeLatest: () => void (optional = [...calls.keys()]),
    /** Lets this many waits of the grace go by. */
    async wait(waits: number = grace.waits) {
      for (let index = 0; index < 20; index++) await turn();
      for (let index = 0; index < waits; index++) {
        clock.advance(grace.milliseconds);
        await turn();
      }
    },
    /** Runs to the end. By default each call gives its input, oldest first; `restart` replays after every result. */
    async run(body: Body, { answer, pick = () => 0, restart = false }: RunOptions = {}) {
      let execution = start(body);
      for (await execution.rest(); !execution.ended(); await execution.rest()) {
        const open = [...pending.values()];
        const call = open[pick(open.length)];
        const inline = call.call.kind === "step" ? await runStep(execution, call) : undefined;
        if (restart) execution.abort();
        finish(call, inline ?? answer?.(call));
        if (restart) execution = start(body);
      }
      return execution.result;
    },
  };
}

interface RunOptions {
  answer?: (call: Call) => Answer | undefined;
  pick?: (count: number) => number;
  restart?: boolean;
}

async function runStep(execution: RunningFunction, { key }: Call): Promise<Answer> {
  const code = await execution.inline(key);
  try {
    return { output: JSON.parse(JSON.stringify((await code({ attempt: 1 } as never)) ?? null)) };
  } catch (error) {
    return { fault: { code: "tool_failed", message: (error as Error).message } };
  }
}
