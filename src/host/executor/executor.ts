import type { Outcome } from "../../model/calls.ts";
import { RegraftError } from "../../model/errors.ts";
import { isObject, type Json } from "../../model/json.ts";
import type { RunningFunction } from "../function.ts";
import type { Command, Report } from "../protocol.ts";
import { Execution } from "./execution.ts";
import { faultOf } from "./fault.ts";
import type { UserModule } from "./module.ts";
import { createWork, type WorkOptions } from "./work.ts";

/** Runs the calls of one module, wherever that is: in the daemon, in a child process or in a thread. */
export interface Executor {
  /** A call neither starts nor reports before this returns. */
  handle(command: Command): void;
  /** Aborts every call, and runs the plugin's `teardown` if it was set up. */
  close(): Promise<void>;
}

/** Runs `work` so that an error which escapes from it later goes to `blame`, which says whether a call took it. */
export type Tracer = (blame: (error: unknown) => boolean, work: () => void) => void;

export interface ExecutorOptions extends WorkOptions {
  readonly pluginConfig: Readonly<Record<string, Json>>;
  readonly report: (report: Report) => void;
  /** Absent where the process's uncaught errors are not Regraft's to take. */
  readonly trace?: Tracer;
}

export function createExecutor(module: UserModule, options: ExecutorOptions): Executor {
  const { report, limits, pluginConfig, trace = (_blame, work) => work() } = options;
  const work = createWork(module, options);
  const plugin = module.kind === "plugin" ? module : undefined;
  const executions = new Map<number, Execution>();
  let ready: Promise<void> | undefined;
  let config: Json | undefined;

  /** A plugin in the daemon outlives a reload, so it is set up again when its settings have been replaced. */
  function whenReady(): Promise<void> {
    const current = Object.hasOwn(pluginConfig, module.name) ? pluginConfig[module.name] : undefined;
    if (current !== config) [config, ready] = [current, undefined];
    return (ready ??= setUp());
  }

  async function setUp(): Promise<void> {
    try {
      await Promise.resolve(structuredClone(config ?? {})).then(plugin?.setup);
    } catch (cause) {
      // The next call tries again.
      ready = undefined;
      const error = new RegraftError("tool_failed", `the setup of plugin "${module.name}" failed`, { cause });
      throw Object.assign(error, isObject(cause) && { stack: cause.stack, permanent: cause.permanent });
    }
  }

  function finish(execution: Execution, outcome?: Outcome): void {
    const { id } = execution;
    if (!executions.delete(id)) return;
    execution.end();
    report(outcome ? { type: "ended", id, outcome } : { type: "stopped", id });
  }

  function failure(error: unknown, execution: Execution): Outcome {
    const fault = faultOf(error, execution.mask, limits);
    const diverged = fault.code === "diverged" && execution.function && fault.stepId === undefined;
    return diverged ? { kind: "diverged", message: fault.message } : { kind: "failed", fault };
  }

  async function perform(execution: Execution, setup: Promise<void>, task: () => Promise<Outcome>): Promise<void> {
    let outcome: Outcome | undefined;
    try {
      await setup;
      if (!execution.over) outcome = await task();
    } catch (error) {
      if (!execution.over) outcome = failure(error, execution);
    }
    finish(execution, execution.over ? undefined : outcome);
  }

  function begin(execution: Execution, task: () => Promise<Outcome>): void {
    executions.set(execution.id, execution);
    // Started outside the trace, since what `setup` leaves running belongs to no one call.
    const setup = whenReady();
    const blame = (error: unknown): boolean => {
      if (execution.over) return false;
      const outcome = failure(error, execution);
      execution.abort("the call has failed with an uncaught error");
      finish(execution, outcome);
      return true;
    };
    trace(blame, () => void perform(execution, setup, task));
  }

  function call({ id, request, parent: parentId }: Extract<Command, { type: "call" }>): void {
    const parent = parentId === undefined ? undefined : executions.get(parentId);
    // An inline step closes over its function's secrets, and may hand its own back.
    const execution = new Execution(id, report, parent?.mask);
    for (const secret of request.secrets ?? []) execution.mask.add(secret);
    if (request.kind === "step") return begin(execution, () => work.step(request, execution, parent));
    if (!request.history) return begin(execution, () => work.call(request, execution));
    execution.function = new Promise<RunningFunction | undefined>((resolve) => {
      execution.atEnd(() => resolve(undefined));
      begin(execution, () => work.call(request, execution, resolve));
    });
  }

  function abort(execution: Execution, reason: string): void {
    // Its listeners are the user's code, and one that throws is not the process's fault.
    trace(
      () => false,
      () => execution.abort(reason),
    );
    if (execution.onlyWaits) finish(execution);
  }

  return {
    handle(command) {
      if (command.type === "call") return call(command);
      if (command.type === "consult") {
        const consultation = new Execution(command.id, report);
        return begin(consultation, () => work.consult(command.question, consultation));
      }
      const execution = executions.get(command.id);
      switch (command.type) {
        case "abort":
          return execution ? abort(execution, command.reason) : report({ type: "stopped", id: command.id });
        case "deliver":
          return void execution?.function?.then((running) => running?.deliver(command.delivery));
        case "answer":
          return execution?.answer(command.ask, command.answer);
      }
    },
    async close() {
      for (const execution of executions.values()) abort(execution, "Regraft is stopping");
      await ready?.then(plugin?.teardown, () => {});
    },
  };
}
