import { asText } from "../model/json.ts";
import type { Bindings } from "../model/template.ts";
import type { Limit } from "../model/workflow.ts";
import { type Node, wholeOf } from "./state/node.ts";
import { extrasOf, nodeAt, type Run, visit } from "./state/run.ts";
import { type Turn, wait, wake } from "./turn.ts";

/** How many keys a run queues for at once, which bounds what each of its commits says about places. */
const mostQueues = 100;
/** Stands for the key of the nodes that are kept back by `mostQueues`. */
const anyKey = "";

/** The keys for which a run waits, or has a place that a node has not begun to use. */
function unusedKeys(run: Run): Set<string> {
  const keys = new Set<string>();
  for (const [number, permits] of extrasOf(run).permits) {
    const unstarted = number > 0 && nodeAt(run, number).status === "pending";
    for (const { key, held } of permits) if (!held || unstarted) keys.add(key);
  }
  return keys;
}

/**
 * Whether a node, or the run, has its place under a limit. If not, it now waits for one. `owner` says whose limit it is.
 * A run asks for a key's next place only once it uses the last. So one with many items neither floods the queue nor
 * hoards places while it has no slot, to spend them later faster than the rate.
 */
export function holdsPermit(turn: Turn, node: Node | undefined, owner: string, limit: Limit, names: Bindings): boolean {
  const key = limit.key ? `${owner}:${asText(limit.key.render(names))}` : owner;
  const { permits, behind } = extrasOf(turn.run);
  if (permits.get(node?.number ?? 0)?.some((permit) => permit.key === key && permit.held)) return true;
  const unused = unusedKeys(turn.run);
  const line = unused.has(key) ? key : anyKey;
  if (node && (line === key || unused.size >= mostQueues)) {
    behind.set(line, (behind.get(line) ?? new Set<Node>()).add(node));
  } else {
    const { concurrency, rate } = limit;
    wait(turn, node, "limit", { name: key, limit: JSON.stringify({ concurrency, rate }) });
  }
  return false;
}

/** Lets a node that was kept back ask for its place. True if there was one. */
export function moveUp(run: Run): boolean {
  const behind = run.extras?.behind;
  if (!behind?.size || run.paused) return false;
  const unused = unusedKeys(run);
  if (unused.size >= mostQueues) return false;
  for (const [key, nodes] of behind) {
    const [next] = nodes;
    if (!next || unused.has(key)) continue;
    nodes.delete(next);
    if (nodes.size === 0) behind.delete(key);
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

export function onPermit(turn: Turn, number: number, key: string): void {
  const { run } = turn;
  if (!run.extras?.permits.get(number)?.some((permit) => permit.key === key && !permit.held)) return;
  // The engine takes a declined place back, or offers it again if the pause is over by then.
  if (run.paused) run.extras.permitsChanged = true;
  else wake(turn, number === 0 ? undefined : nodeAt(run, number));
}
