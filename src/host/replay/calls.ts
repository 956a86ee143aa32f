import { parseDuration } from "../../model/duration.ts";
import type { Json } from "../../model/json.ts";
import type { CallKind } from "../../model/workflow.ts";
import type { QuestionOptions } from "../../sdk/durable.ts";
import { stepOptionNames, toFileSpelling } from "../../sdk/file-spelling.ts";
import { createAgentCall } from "./agent-call.ts";
import { isFunction, optionalText, refuseCall, requireList, requireText } from "./arguments.ts";
import type { InlineSteps } from "./inline-steps.ts";
import type { Request, Session } from "./session.ts";

type Member = "agent" | "tool" | "step" | "workflow" | "question" | "sleep" | "waitFor" | "tools" | "graph";

const known = [...stepOptionNames, "label"];
const questionOptionNames = [
  "approvers",
  "allowSelf",
  "notify",
  "timeout",
  "onTimeout",
  "escalateTo",
] satisfies (keyof QuestionOptions)[];
const read = (output: Json): Json => output;

function readOptions(member: string, given: unknown): Pick<Request<Json>, "label" | "options"> {
  if (given === undefined) return {};
  const { label, ...options } = toFileSpelling(given, { of: `ctx.${member}`, known, code: "invalid_call" });
  return { label: optionalText(member, "its label", label), options };
}

function readDuration(duration: unknown): number {
  const milliseconds = typeof duration === "string" ? parseDuration(duration) : duration;
  if (typeof milliseconds === "number" && Number.isSafeInteger(Math.ceil(milliseconds))) {
    // `sleep(deadline - ctx.now())` is over at once when the deadline has passed.
    return Math.max(0, Math.ceil(milliseconds));
  }
  return refuseCall("sleep", `a duration such as "1m30s", or a number of milliseconds, not ${String(duration)}`);
}

/** The members of `ctx` that become nodes. */
export function createCalls(session: Session, steps: InlineSteps): Record<Member, unknown> {
  const named = (kind: "tool" | "workflow") =>
    function entry(name: unknown, input: unknown, options: unknown): Promise<Json> {
      const branch = session.enter(kind);
      const callee = requireText(kind, `the ${kind}'s name first`, name);
      return session.call(branch, { kind, name: callee, input, ...readOptions(kind, options), entry, read });
    };

  /** A call that is named for its kind, and has no options. */
  const unnamed = (member: string, kind: CallKind, inputOf: (...args: unknown[]) => unknown = () => null) =>
    function entry(...args: unknown[]): Promise<Json | undefined> {
      const request = { kind, name: kind, entry, read: kind === "sleep" ? () => undefined : read };
      return session.call<Json | undefined>(session.enter(member), { ...request, input: inputOf(...args) });
    };

  function step(given: unknown, run: unknown, options: unknown): Promise<Json> {
    const branch = session.enter("step");
    const name = requireText("step", "a name first", given);
    if (!isFunction(run)) refuseCall("step", "a function after its name");
    const keyed = (key: string): (() => void) =>
      steps.reach(key, (ctx) => session.branches.within({ ...branch, step: name }, () => run(ctx)));
    return session.call(branch, { kind: "step", name, ...readOptions("step", options), entry: step, read, keyed });
  }

  function question(prompt: unknown, choices: unknown = [], given?: unknown): Promise<Json> {
    const branch = session.enter("question");
    const input = {
      prompt: requireText("question", "a prompt", prompt),
      choices: requireList("question", "choices", choices).map((choice) =>
        requireText("question", "each choice", choice),
      ),
    };
    const rules = { of: "ctx.question", known: questionOptionNames, code: "invalid_call" } as const;
    const options = given === undefined ? undefined : { interrupt: toFileSpelling(given, rules) };
    return session.call(branch, { kind: "question", name: "question", input, options, entry: question, read });
  }

  function waitFor(signal: unknown): Promise<Json> {
    const branch = session.enter("waitFor");
    const name = requireText("waitFor", "the signal's name", signal);
    return session.call(branch, { kind: "signal", name, entry: waitFor, read });
  }

  function runGraph(given: unknown, options: unknown): Promise<Json> {
    const branch = session.enter("graph.run");
    const request = { kind: "graph", name: "graph", input: requireList("graph.run", "steps", given) } as const;
    return session.call(branch, { ...request, ...readOptions("graph.run", options), entry: runGraph, read });
  }

  return {
    agent: createAgentCall(session),
    tool: named("tool"),
    workflow: named("workflow"),
    step,
    waitFor,
    question,
    sleep: unnamed("sleep", "sleep", readDuration),
    tools: unnamed("tools", "tools"),
    graph: {
      run: runGraph,
      snapshot: unnamed("graph.snapshot", "snapshot"),
      mutate: unnamed("graph.mutate", "mutate", (operations) => requireList("graph.mutate", "operations", operations)),
    },
  };
}
