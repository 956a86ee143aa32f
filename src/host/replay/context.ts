import { RegraftError } from "../../model/errors.ts";
import type { DurableCalls } from "../../sdk/durable.ts";
import { checkOptions } from "../../sdk/file-spelling.ts";
import type { ToolContext } from "../../sdk/plugin.ts";
import type { FunctionSetup } from "../function.ts";
import { optionalText, requireText } from "./arguments.ts";
import { createCalls } from "./calls.ts";
import { createFanOut } from "./fan-out.ts";
import type { InlineSteps } from "./inline-steps.ts";
import { createReadings } from "./readings.ts";
import { createRemarks } from "./remarks.ts";
import { SecretReference } from "./secret-ref.ts";
import type { Session } from "./session.ts";

function secretRef(name: unknown, options: { prefix?: unknown } = {}): SecretReference {
  checkOptions(options, { of: "ctx.secretRef", known: ["prefix"], code: "invalid_call" });
  return new SecretReference(
    requireText("secretRef", "the secret's name", name),
    optionalText("secretRef", "its prefix", options.prefix),
  );
}

const absent = (member: string, instead: string) => (): never => {
  throw new RegraftError("invalid_call", `a script has no ctx.${member}(); ${instead}`);
};

const insideStep = "use the context that ctx.step gives to its function";

/** A script gets none of a tool's direct effects, and an error that says what to use in place of each. */
function scriptBase({ runId, stepId, signal }: Partial<ToolContext>): object {
  return {
    runId,
    stepId,
    signal,
    secret: absent("secret", "put ctx.secretRef(name) into a call's input"),
    spawn: absent("spawn", `call the exec tool, or ${insideStep}`),
    progress: absent("progress", "use ctx.feedback"),
    stream: absent("stream", insideStep),
    queue: absent("queue", insideStep),
    reserve: absent("reserve", insideStep),
    usage: absent("usage", "use ctx.budget.spend"),
  };
}

/** The `ctx` of a script or an agent. */
export function createContext(setup: FunctionSetup, session: Session, steps: InlineSteps): object {
  const calls: Record<keyof DurableCalls, unknown> = {
    ...createCalls(session, steps),
    ...createFanOut(session),
    ...createRemarks(session, setup.limits),
    ...createReadings(session, setup.history.seed),
    secretRef,
  };
  return { ...(setup.script ? scriptBase(setup.base) : setup.base), ...calls };
}
