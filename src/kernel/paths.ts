import { RegraftError } from "../model/errors.ts";
import { didYouMean } from "../model/suggest.ts";
import type { Node } from "./state/node.ts";
import type { Run } from "./state/run.ts";
import type { Scope } from "./state/scope.ts";

function findIn(scope: Scope, segment: string): Node | undefined {
  const [key = "", generation] = segment.split("~");
  if (generation !== undefined)
    return scope.nodes.findLast((node) => node.key === key && node.generation === Number(generation));
  const index = /^\[(\d+)\]$/.exec(key)?.[1];
  const place = index === undefined ? scope.names.get(key) : scope.places[Number(index)];
  // A step that was replaced under another id is still found by its own.
  return place && place.value.key !== key ? scope.nodes.findLast((node) => node.key === key) : place?.value;
}

/** The node at a path such as `review[3]/fetch~2`. A name without a generation means the newest. */
export function findNode(run: Run, path: string): Node {
  let node: Node | undefined;
  for (const segment of path.split(/\/|(?=\[)/)) {
    const scope: Scope | undefined = node ? node.inner : run.root;
    const found: Node | undefined = scope && findIn(scope, segment);
    if (!found) {
      throw new RegraftError(
        "unknown_node",
        `the run has no step "${path}"${didYouMean(segment, scope?.names.keys() ?? [])}`,
      );
    }
    node = found;
  }
  if (!node) throw new RegraftError("unknown_node", "the step's path is empty");
  return node;
}

/** The scope of the container at a path, or the root scope for "". */
export function findScope(run: Run, path: string): Scope {
  const scope = path === "" ? run.root : findNode(run, path).inner;
  if (!scope) throw new RegraftError("unknown_node", `step "${path}" has no steps inside it`);
  return scope;
}
