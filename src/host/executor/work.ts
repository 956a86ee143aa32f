import type { Consultation, FunctionMessage, History, Outcome } from "../../model/calls.ts";
import { RegraftError } from "../../model/errors.ts";
import { fromText, isObject, toText, type Json, type JsonObject, type ValueLimits } from "../../model/json.ts";
import { copyJson } from "../../sdk/json-copy.ts";
import type { RunningFunction } from "../function.ts";
import type { CallRequest } from "../host.ts";
import type { Mask } from "../mask.ts";
import { startFunction } from "../replay/index.ts";
import { createContext, type Surroundings } from "./context.ts";
import type { Execution } from "./execution.ts";
import type { UserModule } from "./module.ts";
import type { Member } from "./plugin-shape.ts";

/** Finds the user's code for each kind of call, and runs it. A failure is a rejection. */
export interface Work {
  /** `started` is given a durable function as it starts. */
  call(request: CallRequest, execution: Execution, started?: (running: RunningFunction) => void): Promise<Outcome>;
  step(request: CallRequest, execution: Execution, parent: Execution | undefined): Promise<Outcome>;
  consult(question: Consultation, execution: Execution): Promise<Outcome>;
}

export interface WorkOptions extends Surroundings {
  /** See `FunctionSetup.turn`. */
  readonly turn?: (id: number, running: boolean) => void;
}

export function createWork(module: UserModule, options: WorkOptions): Work {
  const { limits } = options;
  const workflow = module.kind === "workflow" ? module.workflow : undefined;

  function missing(kind: string, name: string): never {
    throw new RegraftError("unknown_tool", `${module.kind} "${module.name}" has no ${kind} "${name}"`);
  }

  function memberOf(kind: Member["offer"]["kind"], name: string): Member {
    return (module.kind === "plugin" && module.members[kind].get(name)) || missing(kind, name);
  }

  function durably(
    run: (ctx: never) => unknown,
    request: CallRequest,
    history: History,
    execution: Execution,
  ): RunningFunction {
    const script = request.kind === "script";
    execution.onlyWaits = script || history.calls.length > 0;
    return startFunction({
      run: (_input, ctx) => run(ctx),
      input: null,
      base: createContext(request, execution, options),
      script,
      history,
      limits,
      signal: execution.signal,
      send(said) {
        execution.onlyWaits ||= said.some((message) => message.type === "call");
        const messages = execution.hasSecrets ? said.map((message) => masked(message, execution.mask)) : said;
        execution.report({ type: "said", id: execution.id, messages });
      },
      turn: (running) => options.turn?.(execution.id, running),
    });
  }

  async function func({ name, state = {} }: CallRequest, ctx: object, execution: Execution): Promise<Outcome> {
    const { output, writes } = await (workflow ?? missing("function", name)).func(name, state, ctx);
    const kept = maskedObject(writes, execution.mask);
    toText(kept, "what the function wrote to the state", limits);
    return { ...completed(output, execution, limits), writes: kept };
  }

  return {
    async call(request, execution, started) {
      const { kind, name, history } = request;
      if (kind === "func") return func(request, createContext(request, execution, options), execution);
      const member = kind === "tool" || kind === "agent" || kind === "recovery" ? memberOf(kind, name) : undefined;
      const run = member?.run ?? workflow?.script ?? missing(kind, name);
      const given = fromText(request.input);
      const input = member?.input ? await member.input.apply(given) : given;
      if (execution.over) throw execution.reason;

      const invoke = (ctx: object): unknown => Reflect.apply(run, undefined, [input, ctx]);
      const running = history && durably(invoke, request, history, execution);
      if (running) started?.(running);
      const result = await (running ? running.result : invoke(createContext(request, execution, options)));
      return completed(member?.output ? await member.output.apply(jsonOf(result, limits)) : result, execution, limits);
    },

    async step(request, execution, parent) {
      execution.onlyWaits = true;
      const code = await (await parent?.function)?.inline(request.name).catch(() => undefined);
      execution.onlyWaits = false;
      if (!code) return { kind: "lost", crashed: false, message: "the function ended before it reached this step" };
      if (execution.over) throw execution.reason;
      const result: unknown = await Reflect.apply(code, undefined, [createContext(request, execution, options)]);
      return completed(result, execution, limits);
    },

    async consult(question, execution) {
      const { kind, name } = question;
      const answer = (): unknown => {
        if (kind === "recovery") return memberOf(kind, name).run(structuredClone(question.failure));
        if (kind === "edges") return (workflow ?? missing("node", name)).deadEdges(name, question.from, question.state);
        return workflow ? workflow.select(question.ready) : memberOf(kind, name).run(question.ready);
      };
      return completed(await answer(), execution, limits);
    },
  };
}

function jsonOf(result: unknown, limits: ValueLimits): Json {
  return copyJson(result, { what: "the output", code: "invalid_output", depth: limits.valueDepth });
}

function completed(result: unknown, execution: Execution, limits: ValueLimits): Outcome & { kind: "completed" } {
  const value = jsonOf(result, limits);
  return {
    kind: "completed",
    output: toText(execution.hasSecrets ? execution.mask.value(value) : value, "the output", limits),
  };
}

function maskedObject(fields: JsonObject, mask: Mask): JsonObject {
  const value = mask.isEmpty() ? fields : mask.value(fields);
  return isObject(value) ? value : {};
}

/** Keys stay as they are, since results come back under them. */
function masked(message: FunctionMessage, mask: Mask): FunctionMessage {
  if (message.type === "idle" || message.type === "spend") return message;
  if (message.type !== "call") {
    const { kind, phase, data } = message;
    return {
      ...message,
      message: mask.text(message.message),
      ...(kind !== undefined && { kind: mask.text(kind) }),
      ...(phase !== undefined && { phase: mask.text(phase) }),
      ...(data !== undefined && { data: mask.value(data) }),
    };
  }
  const { name, label, phase, options } = message.call;
  const call = {
    ...message.call,
    name: mask.text(name),
    ...(label !== undefined && { label: mask.text(label) }),
    ...(phase !== undefined && { phase: mask.text(phase) }),
    ...(options && { options: maskedObject(options, mask) }),
  };
  return { ...message, call, input: mask.value(message.input) };
}
