import { RegraftError } from "../model/errors.ts";
import type { Json } from "../model/json.ts";
import { itemsOf, valueOf } from "./state/items.ts";
import { type ItemRef, type Link, type Node, type Place, wholeOf } from "./state/node.ts";

/** The items that some items came from, themselves included: the nearest from each step. */
export function lineageOf(origins: readonly ItemRef[]): Map<Place, ItemRef> {
  const lineage = new Map<Place, ItemRef>();
  const refs = [...origins];
  for (const ref of refs) {
    const { place } = wholeOf(ref.node);
    if (lineage.has(place)) continue;
    lineage.set(place, ref);
    if (ref.node.role === "item") refs.push(...(ref.node.item?.origins ?? []));
  }
  return lineage;
}

/** The item of one step in that lineage. Until a join is met, it is found without making the map. */
export function originIn(origins: readonly ItemRef[], step: Place): ItemRef | undefined {
  const isIt = (ref: ItemRef): boolean => wholeOf(ref.node).place === step;
  let level = origins;
  for (let only = level[0]; level.length === 1 && only && !isIt(only); only = level[0])
    level = only.node.role === "item" ? (only.node.item?.origins ?? []) : [];
  return level.find(isIt) ?? lineageOf(level).get(step);
}

/** The edges along which a step takes its items. */
export function itemLinks({ step, scope, place }: Node): Link[] {
  return (step.itemsFrom ?? []).flatMap((id) => place.incoming.filter((edge) => edge.from === scope.names.get(id)));
}

/** Every edge that a step's items can have come along. */
export function itemRoutes(step: Node): Link[] {
  const routes = itemLinks(step);
  const seen = new Set<Place>();
  for (const { from } of routes) {
    if (!seen.has(from)) routes.push(...itemLinks(from.value));
    seen.add(from);
  }
  return routes;
}

/** The steps whose items can have come along these edges, also by way of a `for_each` over a step's output. */
export function sourcesOf(edges: readonly Link[]): Set<Place> {
  const sources = new Set(edges.map((edge) => edge.from));
  for (const { value: step } of sources) {
    for (const { from } of itemLinks(step)) sources.add(from);
    const origin = step.step.forEach && step.inner?.places[0]?.value.item?.origins[0];
    if (origin) sources.add(wholeOf(origin.node).place);
  }
  return sources;
}

/** `paired.<step>`: the item of an ancestor that belongs with this one. */
export function pairedWith(item: Node | undefined, ancestor: Node): Json {
  const origins = item?.item?.origins ?? [];
  const direct = originIn(origins, ancestor.place);
  if (direct) return valueOf(direct);
  // Items do come that way, but this one took another branch.
  if (item && itemRoutes(wholeOf(item)).some((edge) => edge.from === ancestor.place)) return null;
  const items = itemsOf(ancestor);
  if (items.length <= 1) return items[0] ? valueOf(items[0]) : null;
  throw new RegraftError(
    "cannot_pair",
    `cannot tell which of the ${items.length} items of "${ancestor.key}" belongs with this one, since it did not come from there; add "${ancestor.key}" to items_from`,
  );
}
