import { asText } from "../model/json.ts";
import type { Bindings } from "../model/template.ts";
import type { Limit } from "../model/workflow.ts";
import { type Node, wholeOf } from "./state/node.ts";
import { extrasOf, nodeAt, type Run, visit } from "./state/run.ts";
import { type Turn, wait, wake } from "./turn.ts";

/** Whether a node, or the run, has its place under a limit. If not, it now waits for one. `owner` says whose limit it is. */
export function holdsPermit(turn: Turn, node: Node | undefined, owner: string, limit: Limit, names: Bindings): boolean {
  const key = limit.key ? `${owner}:${asText(limit.key.render(names))}` : owner;
  const { permits, awaited, behind } = extrasOf(turn.run);
  if (permits.get(node?.number ?? 0)?.some((permit) => permit.key === key && permit.held)) return true;
  // A run stands in a key's queue once, so that one with many items neither floods it nor starves the others.
  if (node && awaited.has(key)) behind.set(key, (behind.get(key) ?? new Set<Node>()).add(node));
  else
    wait(turn, node, "limit", {
      name: key,
      limit: JSON.stringify({ concurrency: limit.concurrency, rate: limit.rate }),
    });
  return false;
}

/** Lets the next node take the run's place in a queue that it has left. True if there was one. */
export function moveUp(run: Run): boolean {
  for (const [key, nodes] of run.extras?.behind ?? []) {
    const [next] = nodes;
    if (!next) run.extras?.behind.delete(key);
    if (!next || run.extras?.awaited.has(key)) continue;
    nodes.delete(next);
    visit(run, next);
    return true;
  }
  return false;
}

/** Each step has a limit of its own, except that the nodes of a built graph share the graph's. */
export function limitOwnerOf(node: Node): string {
  const { id, definition } = node.scope.workflow;
  return definition.shape === "graph" ? `${id}/*` : `${id}/${wholeOf(node).step.id}`;
}

export function isQueued(run: Run): boolean {
  return !run.root.closing && (run.extras?.permits.get(0)?.some((permit) => !permit.held) ?? false);
}

export function onPermit(turn: Turn, number: number, key: string): void {
  const { run } = turn;
  if (!run.extras?.permits.get(number)?.some((permit) => permit.key === key && !permit.held)) return;
  // The engine takes a declined place back, or offers it again if the pause is over by then.
  if (run.paused) run.extras.permitsChanged = true;
  else wake(turn, number === 0 ? undefined : nodeAt(run, number));
}
