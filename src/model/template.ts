import type { Json, JsonObject } from "./json.ts";

/** The names that a template or an expression can read. A lookup may throw a `RegraftError`, which is passed on. */
export interface Bindings {
  readonly input: Json;
  readonly vars: JsonObject;
  readonly item: Json;
  readonly index: Json;
  readonly previous: Json;
  readonly trigger: Json;
  readonly run: Json;
  /** `id` and `url`, in a gate's `notify`. */
  readonly interrupt: Json;
  /** One entry of a map that is keyed by step id. */
  lookup(map: StepMap, id: string): Json;
  /** The keys of those maps, for an expression that uses one as a whole or with a computed key. It can be slow. */
  visibleSteps(): readonly string[];
  secret(name: string): string;
  /** Is told what each `{{ … }}` that reads a secret has made of it. */
  derived?(value: Json): void;
}

export type StepMap = "steps" | "status" | "errors" | "approvals" | "paired";

/** What a template or an expression reads, as far as its text shows. */
export interface References {
  /** Step ids, through any `StepMap`. */
  readonly steps: readonly string[];
  /** Those of them that it reads through a map other than `approvals`, and so needs to have ended. */
  readonly results: readonly string[];
  readonly secrets: readonly string[];
}

/** How values may be inserted into the top-level fields of a tool's input. */
export type InsertionRules = Readonly<Record<string, "forbid" | "url">>;

/** A JSON value whose strings may hold `{{ … }}`, compiled. */
export interface Template {
  readonly source: Json;
  readonly references: References;
  /** Throws `expression_failed`, or `template_forbidden` if it breaks a rule. */
  render(bindings: Bindings, rules?: InsertionRules): Json;
  /** Why `render` would refuse these rules whatever the values are, if it would. */
  breaks(rules: InsertionRules): string | undefined;
}

/** A condition, compiled. */
export interface Expression {
  readonly source: string;
  readonly references: References;
  /** Throws `expression_failed`, also when the result is neither a boolean nor null, which counts as false. */
  test(bindings: Bindings): boolean;
}

/** A JSON Schema, compiled. */
export interface Schema {
  readonly source: Json;
  /** What is wrong with a value, naming each place, or undefined if it fits. */
  check(value: Json): string | undefined;
  /** The value with the schema's defaults filled in. The original is left as it is. */
  withDefaults(value: Json): Json;
}
