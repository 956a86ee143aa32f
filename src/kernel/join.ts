import { RegraftError } from "../model/errors.ts";
import { itemLinks, itemRoutes, lineageOf, originIn, sourcesOf } from "./lineage.ts";
import { itemsOf } from "./state/items.ts";
import type { ItemRef, Link, Node, Place } from "./state/node.ts";

/** What one item is made from: an item of each of its parents. */
type Row = readonly ItemRef[];

/** What arrives along one edge, or along several that are alternatives. */
interface Side {
  readonly edges: readonly Link[];
  readonly rows: readonly Row[];
}

/** The items that come along an edge. A disabled step hands on what it was given, and a disabled condition says yes. */
export function rowsAlong({ from: { value: parent }, data: { branch } }: Link): readonly Row[] {
  if (parent.skipReason === "disabled")
    return branch === false || !parent.step.itemsFrom ? [] : rowsFor(parent, () => true);
  const items = itemsOf(parent);
  return (branch === undefined ? items : items.filter((ref) => ref.node.branch === branch)).map((ref) => [ref]);
}

/** The rows of a step with `items_from`. */
export function rowsFor(step: Node, isLive: (edge: Link) => boolean): readonly Row[] {
  const edges = itemLinks(step);
  if (edges.length === 0) return [[]];
  const sides: Side[] = edges.map((edge) => ({ edges: [edge], rows: isLive(edge) ? rowsAlong(edge) : [] }));
  if (sides.length === 1) return sides[0]?.rows ?? [];
  const united = unite(sides);
  const present = united.filter((side) => side.rows.length > 0);
  if (present.length === 0 || united.some((side) => side.rows.length === 0 && empties(side, present, isLive)))
    return [];
  return present.reduce(pair).rows;
}

/** Whether no item can come along both, because a condition sends each one way or the other. */
function areAlternatives(a: Link, b: Link): boolean {
  const [ours, theirs] = [a, b].map((edge) => [edge, ...itemRoutes(edge.from.value)]);
  const only = (routes: Link[] | undefined, condition: Place, branch: boolean): boolean => {
    const leaving = routes?.filter((edge) => edge.from === condition) ?? [];
    return leaving.length > 0 && leaving.every((edge) => edge.data.branch === branch);
  };
  return (ours ?? []).some(
    ({ from, data: { branch } }) => branch !== undefined && only(ours, from, branch) && only(theirs, from, !branch),
  );
}

/** Puts the branches of a condition together again, in the order that their items had before it. */
function unite(sides: readonly Side[]): Side[] {
  const groups: Side[][] = [];
  for (const side of sides) {
    const fits = (other: Side): boolean => other.edges.every((a) => side.edges.every((b) => areAlternatives(a, b)));
    const group = groups.find((members) => members.every(fits));
    if (group) group.push(side);
    else groups.push([side]);
  }
  return groups.map((members) => {
    const [edges, rows] = [members.flatMap((side) => side.edges), members.flatMap((side) => side.rows)];
    return { edges, rows: members.length > 1 ? inOriginalOrder(rows) : rows };
  });
}

function inOriginalOrder(rows: readonly Row[]): Row[] {
  const [fork] = commonSteps(rows);
  const placed = rows.map((row) => ({ row, position: (fork && originIn(row, fork)?.node.item?.index) ?? 0 }));
  return placed.toSorted((a, b) => a.position - b.position).map(({ row }) => row);
}

/** The steps that every one of these items came through, nearest first. */
function commonSteps(rows: readonly Row[]): Place[] {
  return [...lineageOf(rows[0] ?? []).keys()].filter((place) => rows.every((row) => originIn(row, place)));
}

/** A list of one counts, so that what happens to an item does not depend on how many came with it. */
const gaveList = ({ value: step }: Place): boolean =>
  step.step.forEach !== undefined || itemsOf(step).some((ref) => ref.index >= 0);

/** Whether nothing comes along an edge because its items were dropped on the way, and not because a step was passed over. */
function ranDry(last: Link): boolean {
  const edges = new Set([last]);
  for (const edge of edges) {
    const parent = edge.from.value;
    if (parent.status === "skipped" && !parent.inner) for (const link of itemLinks(parent)) edges.add(link);
    else if (rowsAlong(edge).length === 0) return true;
    // Its items reached a join, which found no match for any of them.
    else if (edge !== last && !edge.data.when && edge.to.value.step.runIf !== "all") return true;
  }
  return false;
}

/**
 * Whether a parent with no items leaves nothing to join. It does if it gave an empty list, or dropped every item of a
 * list that the others come from too. One that was passed over as a whole is left out, as at any join.
 */
function empties(side: Side, others: readonly Side[], isLive: (edge: Link) => boolean): boolean {
  if (side.edges.some((edge) => isLive(edge) && edge.from.value.status === "completed")) return true;
  if (!side.edges.some(ranDry)) return false;
  const theirs = sourcesOf(others.flatMap((other) => other.edges));
  return [...sourcesOf(side.edges)].some((place) => theirs.has(place) && gaveList(place));
}

/** Matches by shared origin. Within one origin, or with none, a lone item is repeated and lists pair by position. */
function pair(left: Side, right: Side): Side {
  const shared = commonSteps([...left.rows, ...right.rows]);
  const keyOf = (row: Row): string => {
    let key = "";
    for (const place of shared) {
      const origin = originIn(row, place);
      key += `${origin?.node.number}:${origin?.index},`;
    }
    return key;
  };
  const groups = new Map<string, { readonly a: Row[]; readonly b: Row[] }>();
  for (const row of left.rows) {
    const key = keyOf(row);
    const group = groups.get(key);
    if (group) group.a.push(row);
    else groups.set(key, { a: [row], b: [] });
  }
  for (const row of right.rows) groups.get(keyOf(row))?.b.push(row);

  const name = (side: Side): string => side.edges.map((edge) => `"${edge.from.value.key}"`).join(" and ");
  const rows = [...groups.values()].flatMap(({ a, b }) => {
    if (b.length === 0) return [];
    if (a.length !== b.length && a.length !== 1 && b.length !== 1) {
      const [origin] = shared;
      const lists = origin
        ? `those that come from one item of "${origin.value.key}"`
        : "lists with no origin in common";
      throw new RegraftError(
        "cannot_pair",
        `cannot pair the ${a.length} items of ${name(left)} with the ${b.length} of ${name(right)}: ${lists} pair by position, so they must be equally long`,
      );
    }
    const at = (list: Row[], index: number): Row => list[list.length === 1 ? 0 : index] ?? [];
    return Array.from({ length: Math.max(a.length, b.length) }, (_, index) => [...at(a, index), ...at(b, index)]);
  });
  return { edges: [...left.edges, ...right.edges], rows };
}
