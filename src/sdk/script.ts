import type { Budget } from "../model/workflow.ts";
import type { DurableCalls } from "./durable.ts";
import type { InputOf, ToolContext } from "./plugin.ts";

/** What a script is given. It has no direct effects: those belong in tools and `step`. */
export type ScriptContext = DurableCalls & Pick<ToolContext, "runId" | "stepId" | "signal">;

/** A stage of a script's work, for those who choose among scripts. */
export interface Phase {
  /** What the script gives to `ctx.phase`. */
  readonly title: string;
  /** What happens in it. */
  readonly description?: string;
}

/** The default export of a script in `workflows/`. */
export interface Script<Schema = unknown> {
  /** The workflow's id: letters, digits, `_` and `-`. Default: the file's name. */
  readonly name?: string;
  /** What it does. */
  readonly description?: string;
  /** When to choose it, for people and models. */
  readonly whenToUse?: string;
  /** The phases that it goes through. A title alone will do. */
  readonly phases?: readonly (Phase | string)[];
  /** A JSON Schema or a Standard Schema for `args`. Its defaults apply. */
  readonly input?: Schema;
  /** The most that a run may spend. */
  readonly budget?: Budget;
  /** How many calls may execute at once. Default: 16. */
  readonly maxConcurrency?: number;
  /** Returns the run's output, as JSON. It runs again from the top after a restart or a long wait. */
  run(args: InputOf<Schema>, ctx: ScriptContext): unknown;
}

/** Gives a script its types: `args` is inferred from its `input` schema. */
export function defineScript<const Schema>(script: Script<Schema>): Script<Schema> {
  return script;
}
