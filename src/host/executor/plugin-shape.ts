import type { Offer, OfferKind } from "../../model/calls.ts";
import { messageOf } from "../../model/errors.ts";
import type { InsertionRules } from "../../model/template.ts";
import { didYouMean } from "../../model/suggest.ts";
import { readSchema, type ToolSchema } from "./schemas.ts";

export type UserFunction = (...args: unknown[]) => unknown;

/** A tool, an agent, a scheduler or a recovery handler. */
export interface Member {
  readonly offer: Omit<Offer, "code">;
  readonly run: UserFunction;
  readonly cpu: boolean;
  readonly input: ToolSchema | undefined;
  readonly output: ToolSchema | undefined;
}

/** A plugin whose shape has been checked. */
export interface PluginModule {
  readonly kind: "plugin";
  readonly name: string;
  readonly members: Readonly<Record<OfferKind, ReadonlyMap<string, Member>>>;
  readonly setup: UserFunction | undefined;
  readonly teardown: UserFunction | undefined;
}

type Fields = Readonly<Record<string, unknown>>;

const pluginKeys = ["name", "description", "tools", "agents", "schedulers", "recovery", "setup", "teardown"];
const workKeys = ["input", "output", "templates"];
const sections = {
  tool: { key: "tools", method: "run", others: [...workKeys, "cpu", "durable"] },
  agent: { key: "agents", method: "run", others: workKeys },
  scheduler: { key: "schedulers", method: "select", others: [] },
  recovery: { key: "recovery", method: "decide", others: ["durable"] },
} as const satisfies Record<OfferKind, object>;

const namePattern = /^[\p{L}\p{N}_@][\p{L}\p{N}_@./:-]*$/u;
const nameRule = "letters, digits and _ - . / : @";

const isFields = (value: unknown): value is Fields => Object.prototype.toString.call(value) === "[object Object]";

/** Tells `report` every fault of a plugin. The result is of use only if there is none. */
export function readPlugin(plugin: Fields, compileSchemas: boolean, report: (fault: string) => void): PluginModule {
  function checkKeys(fields: Fields, owner: string, known: readonly string[]): void {
    // An instance of a class may keep its own state in its fields.
    const prototype: unknown = Object.getPrototypeOf(fields);
    if (prototype !== Object.prototype && prototype !== null) return;
    for (const key of Object.keys(fields).filter((name) => !known.includes(name))) {
      report(`${owner} has the unknown key "${key}"${didYouMean(key, known) || `; it takes ${known.join(", ")}`}`);
    }
  }

  function checkType(fields: Fields, owner: string, key: string, type: "string" | "boolean" | "function"): void {
    if (fields[key] !== undefined && typeof fields[key] !== type) report(`${owner}: ${key} must be a ${type}`);
  }

  function schemaOf(fields: Fields, owner: string, side: "input" | "output"): ToolSchema | undefined {
    if (fields[side] === undefined) return undefined;
    try {
      const schema = readSchema(fields[side], side, owner);
      if (compileSchemas) schema.compile();
      return schema;
    } catch (error) {
      report(`${owner}: ${side} is neither a JSON Schema nor a Standard Schema: ${messageOf(error)}`);
      return undefined;
    }
  }

  function rulesOf({ templates }: Fields, owner: string): InsertionRules | undefined {
    if (templates === undefined || isRules(templates)) return templates;
    report(`${owner}: templates must map fields of the input to "forbid" or "url"`);
    return undefined;
  }

  function readMember(kind: OfferKind, name: string, given: unknown): Member | undefined {
    const { method, others } = sections[kind];
    const owner = `${kind === "recovery" ? "recovery handler" : kind} "${name}"`;
    if (!namePattern.test(name)) report(`${owner}: a name is made of ${nameRule}`);
    const fields = typeof given === "function" && method !== "run" ? { [method]: given } : given;
    if (isFields(fields)) checkKeys(fields, owner, [method, "description", ...others]);
    const run = isFields(fields) ? methodOf(fields, method) : undefined;
    if (!isFields(fields) || !run) {
      report(`${owner} must be an object with a function ${method}, such as { ${method}(…) { … } }`);
      return undefined;
    }
    checkType(fields, owner, "description", "string");
    checkType(fields, owner, "cpu", "boolean");
    checkType(fields, owner, "durable", "boolean");
    if (fields.cpu === true && fields.durable === true) {
      report(`${owner} cannot be both cpu and durable; have a durable tool call a cpu one`);
    }
    const input = schemaOf(fields, owner, "input");
    const output = schemaOf(fields, owner, "output");
    const templates = rulesOf(fields, owner);
    const offer = {
      kind,
      name,
      description: typeof fields.description === "string" ? fields.description : "",
      durable: kind === "agent" || fields.durable === true,
      ...(templates && { templates }),
      ...(input?.source !== undefined && { inputSchema: input.source }),
      ...(output?.source !== undefined && { outputSchema: output.source }),
    };
    return { offer, run, cpu: fields.cpu === true, input, output };
  }

  function readSection(kind: OfferKind): Map<string, Member> {
    const { key } = sections[kind];
    const section = plugin[key] ?? {};
    const members = new Map<string, Member>();
    if (!isFields(section)) report(`the plugin: ${key} must be an object whose keys are their names`);
    for (const [name, given] of isFields(section) ? Object.entries(section) : []) {
      const member = readMember(kind, name, given);
      if (member) members.set(name, member);
    }
    return members;
  }

  const name = typeof plugin.name === "string" ? plugin.name : "";
  if (!namePattern.test(name)) report(`the plugin needs a name, such as name: "text", made of ${nameRule}`);
  checkKeys(plugin, "the plugin", pluginKeys);
  checkType(plugin, "the plugin", "description", "string");
  checkType(plugin, "the plugin", "setup", "function");
  checkType(plugin, "the plugin", "teardown", "function");
  return {
    kind: "plugin",
    name,
    members: {
      tool: readSection("tool"),
      agent: readSection("agent"),
      scheduler: readSection("scheduler"),
      recovery: readSection("recovery"),
    },
    setup: methodOf(plugin, "setup"),
    teardown: methodOf(plugin, "teardown"),
  };
}

function isRules(value: unknown): value is InsertionRules {
  return isFields(value) && Object.values(value).every((rule) => rule === "forbid" || rule === "url");
}

function methodOf(owner: Fields, key: string): UserFunction | undefined {
  const method = owner[key];
  return typeof method === "function" ? (...args): unknown => Reflect.apply(method, owner, args) : undefined;
}
