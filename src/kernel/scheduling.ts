import type { Json } from "../model/json.ts";
import { ownScheduler } from "../model/workflow.ts";
import type { Node } from "./state/node.ts";
import { isBuiltInScheduler, type ReadyEntry, type Scope } from "./state/scope.ts";
import { offerUpwards } from "./state/slots.ts";
import { closeScope } from "./stopping.ts";
import { consult, type Turn } from "./turn.ts";

const counts = (entry: ReadyEntry): boolean => (entry.inner ? entry.inner.entry : entry.node.ready) === entry;

function candidates(scope: Scope): ReadyEntry[] {
  return scope.ready.toArray().filter(counts).toSorted(scope.ready.comparator());
}

function failScope(turn: Turn, scope: Scope, what: string): void {
  const { scheduler, id } = scope.workflow;
  const message = `${scheduler === ownScheduler ? `the scheduler of "${id}"` : `the scheduler "${scheduler}"`} ${what}`;
  closeScope(turn, scope, message, { code: "scheduler_failed", message, permanent: true });
}

/** The entry that a plugin's scheduler chose, or undefined while it is being asked. */
function chosen(turn: Turn, scope: Scope): ReadyEntry | undefined {
  const { choice, workflow } = scope;
  if (choice === "asking") return undefined;
  if (choice && counts(choice)) return choice;
  const ready = candidates(scope).map(({ node: { key, step } }) => ({
    id: key,
    priority: step.priority,
    estimateMs: step.estimate,
  }));
  if (ready.length === 0) return void scope.clearReady();
  const name = workflow.scheduler;
  const code = name === ownScheduler ? workflow.definition.code : turn.around.offer("scheduler", name)?.code;
  if (code === undefined) return void failScope(turn, scope, "is not loaded");
  scope.choice = "asking";
  consult(turn, { kind: "scheduler", scope }, { kind: "scheduler", code, name, ready });
  return undefined;
}

export function onSchedulerAnswer(turn: Turn, scope: Scope, answer: Json, error: string | undefined): void {
  const entries = candidates(scope);
  scope.choice = entries.find((entry) => entry.node.key === answer);
  offerUpwards(turn.run, scope);
  if (scope.choice || scope.closing || entries.length === 0) return;
  if (error !== undefined) return failScope(turn, scope, `failed: ${error}`);
  // It may have chosen a step that has been replaced or removed since, in which case it is asked again.
  const named = typeof answer === "string" ? scope.names.get(answer)?.value : undefined;
  if (named && (named.removed || named.key !== answer || (scope.mutated && !named.admitted && named.unmet > 0))) return;
  const ready = entries.map((entry) => entry.node.key);
  failScope(
    turn,
    scope,
    `picked ${JSON.stringify(answer)}, which is not one of the ready steps (${ready.slice(0, 10).join(", ")})`,
  );
}

function first(scope: Scope): ReadyEntry | undefined {
  for (let top = scope.ready.peek(); top; top = scope.ready.peek()) {
    if (counts(top)) return top;
    scope.ready.pop();
  }
  return undefined;
}

/** Takes the next leaf to start: the first, in each scope's own order, that fits every limit around it. */
export function takeNext(turn: Turn, scope: Scope): Node | undefined {
  const custom = scope.kind === "workflow" && !scope.closing && !isBuiltInScheduler(scope.workflow.scheduler);
  while (scope.executing < scope.slots) {
    const entry = custom ? chosen(turn, scope) : first(scope);
    if (!entry) return undefined;
    if (!entry.inner) {
      entry.node.ready = undefined;
      return entry.node;
    }
    const leaf = takeNext(turn, entry.inner);
    if (leaf) return leaf;
    // It stands in line again when it gains a ready leaf or a slot.
    entry.inner.entry = undefined;
  }
  return undefined;
}
