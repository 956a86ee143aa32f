import { type ErrorCode, RegraftError } from "../model/errors.ts";
import { isObject, type Json, type JsonObject } from "../model/json.ts";
import { didYouMean } from "../model/suggest.ts";
import { ownScheduler } from "../model/workflow.ts";
import type { Graph, GraphOptions, NodeOptions } from "./builder-types.ts";
import { stepOptionNames, toFileSpelling } from "./file-spelling.ts";
import { cycleThrough, type GraphPlan, type PlanNode, planOf } from "./graph-plan.ts";

export type * from "./builder-types.ts";

const code = "invalid_workflow";
const validId = /^[\w-]+$/;
const reservedIds = new Set(["input", "vars", "item", "index", "run", "secrets"]);

const graphOptionNames = [
  "name",
  "version",
  "description",
  "metadata",
  "variables",
  "inputSchema",
  "output",
  "onFailure",
  "applyMode",
  "timeout",
  "budget",
] satisfies (keyof GraphOptions)[];

const funcOptionNames = [
  ...stepOptionNames,
  "name",
  "metadata",
  "when",
  "runIf",
  "outputSchema",
  "continueOnError",
  "disabled",
  "priority",
  "estimate",
  "limit",
] satisfies (keyof NodeOptions)[];

const nodeOptionNames = [
  ...funcOptionNames,
  "input",
  "forEach",
  "itemsFrom",
  "repeat",
  "startTimeout",
] satisfies (keyof NodeOptions)[];

/** Starts a graph, to be the default export of a file in `workflows/`. Give `State` to type `state.get` and `state.set`. */
export function graph<State extends object = Record<string, Json>>(
  id: string,
  options: GraphOptions = {},
): Graph<State> {
  const refuse = (message: string, as: ErrorCode = code): never => {
    throw new RegraftError(as, `graph ${JSON.stringify(id)}: ${message}`);
  };
  const checkId = (name: unknown): void => {
    if (typeof name === "string" && validId.test(name)) return;
    refuse(`an id is letters, digits, _ and -, which ${JSON.stringify(name)} is not`);
  };
  checkId(id);
  const fields = toFileSpelling(options, { of: `graph "${id}"`, known: graphOptionNames, code });
  const plan: GraphPlan = { id, fields: { ...fields, max_parallel: 1 }, nodes: new Map(), starts: new Set() };

  const find = (name: string): PlanNode =>
    plan.nodes.get(name) ??
    refuse(
      `there is no node ${JSON.stringify(name)}${(typeof name === "string" && didYouMean(name, plan.nodes.keys())) || "; add a node before naming it"}`,
      "unknown_node",
    );

  const add = (name: string, target: JsonObject, given: NodeOptions, run?: PlanNode["run"]): Graph<State> => {
    checkId(name);
    if (reservedIds.has(name)) refuse(`the id "${name}" is reserved; choose another`);
    if (plan.nodes.has(name)) refuse(`there is already a node "${name}"`, "duplicate_id");
    const own = toFileSpelling(given, { of: `node "${name}"`, known: run ? funcOptionNames : nodeOptionNames, code });
    plan.nodes.set(name, { id: name, fields: { ...target, ...own }, run, incoming: new Map(), outgoing: [] });
    return builder;
  };

  const calling =
    (field: string): Graph<State>["tool"] =>
    (name, callee, given = {}) => {
      if (typeof callee !== "string" || callee === "")
        refuse(`node "${name}" needs the name of what it calls, after its id`);
      return add(name, { [field]: callee }, given);
    };

  const builder: Graph<State> & { [planOf](): GraphPlan } = {
    [planOf]: () => plan,
    func(name, run, given = {}) {
      if (typeof run !== "function") refuse(`node "${name}" needs a function, after its id`);
      return add(name, { func: true }, given, run);
    },
    tool: calling("tool"),
    agent: calling("agent_type"),
    workflow: calling("workflow"),
    edge(source, target, when) {
      const [from, to] = [find(source), find(target)];
      const edge = `the edge from "${source}" to "${target}"`;
      if (when !== undefined && typeof when !== "function") refuse(`the condition of ${edge} must be a function`);
      if (to.incoming.has(source)) refuse(`${edge} is there already`, "duplicate_edge");
      const cycle = cycleThrough(from, to);
      if (cycle) refuse(`${edge} closes a cycle: ${cycle.join(" -> ")}`, "cycle");
      to.incoming.set(source, when);
      from.outgoing.push(to);
      return builder;
    },
    start(...names) {
      if (names.length === 0) refuse("start() needs the id of a node");
      for (const node of names.map(find)) plan.starts.add(node);
      return builder;
    },
    scheduler(choice) {
      if (typeof choice === "string" && choice !== "") {
        plan.fields.scheduler = choice;
        plan.select = undefined;
      } else if (isObject(choice) && typeof choice.select === "function") {
        plan.fields.scheduler = ownScheduler;
        plan.select = choice.select.bind(choice);
      } else {
        refuse('scheduler() takes "fifo", "priority", "shortest_job", the name of a plugin\'s, or { select(ready) }');
      }
      return builder;
    },
    limit(given) {
      const limit = toFileSpelling(given, { of: "limit()", known: ["key", "concurrency", "rate"], code });
      if (!("rate" in limit || "concurrency" in limit)) refuse('limit() needs a concurrency, or a rate such as "10/s"');
      plan.fields.limit = limit;
      return builder;
    },
    maxParallel(count) {
      if (!Number.isSafeInteger(count) || count < 1) refuse(`maxParallel() takes a whole number from 1, not ${count}`);
      plan.fields.max_parallel = count;
      return builder;
    },
  };
  return builder;
}
