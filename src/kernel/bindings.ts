import { secretPlaceholder } from "../expression/index.ts";
import { ancestors } from "../graph/dag.ts";
import { isObject, type Json, type JsonObject } from "../model/json.ts";
import type { Bindings, StepMap } from "../model/template.ts";
import { pairedWith } from "./lineage.ts";
import { authorOf, type Node, wholeOf } from "./state/node.ts";
import { type Scope, workflowScopeOf } from "./state/scope.ts";
import type { Turn } from "./turn.ts";

function errorOf({ status, trouble }: Node): Json {
  const fault = status === "failed" ? trouble?.fault : undefined;
  return fault ? { message: fault.message, code: fault.code, output: fault.output ?? null } : null;
}

function approvalOf({ approval, inner }: Node): Json {
  if (inner?.kind === "items") return inner.places.map((place) => approvalOf(place.value));
  const round = inner?.kind === "rounds" ? inner.places.at(-1) : undefined;
  if (round) return approvalOf(round.value);
  if (!approval) return null;
  const { status, votes } = approval.last;
  const approved = status === "approved";
  const deciding = votes.filter((vote) => vote.approved === approved);
  return {
    approved,
    feedback: deciding.flatMap((vote) => vote.feedback || []).join("\n"),
    data: deciding.findLast((vote) => vote.data !== null)?.data ?? null,
    by: deciding.map((vote) => vote.by).join(", "),
    votes: votes.map(({ by, feedback, data, ...vote }) => ({ by, approved: vote.approved, feedback, data })),
  };
}

/** What the templates of a node can read or, with no node, those of a scope's own workflow. */
export class Names implements Bindings {
  /** The latest round's output, where that is not the one before this node's. */
  latest: Json | undefined;
  /** For an `approve` rule and its notice, the arguments of the call, which stand as `input`. */
  args: Json | undefined;
  /** True for what an approver is shown, which cannot depend on the answer. */
  unanswered = false;
  /** When set, secrets are real, and are collected here. */
  revealed: string[] | undefined;
  /** When set, it collects the texts that expressions make of secrets. */
  made: Set<string> | undefined;

  readonly #turn: Turn;
  readonly #scope: Scope;
  readonly #node: Node | undefined;
  readonly #notice: Node | undefined;

  constructor(turn: Turn, scope: Scope, node?: Node) {
    this.#turn = turn;
    this.#scope = scope;
    this.#notice = node?.role === "notice" ? node : undefined;
    const told = this.#notice?.interrupt;
    this.#node = told?.holder ?? told?.node ?? node?.errand?.subject ?? node;
    if (told?.holder) this.args = told.input;
  }

  get #item(): Node | undefined {
    const node = this.#node?.role === "round" ? this.#node.scope.owner : this.#node;
    return node?.role === "item" ? node : undefined;
  }

  get input(): Json {
    return this.args === undefined ? this.#scope.input : this.args;
  }

  get vars(): JsonObject {
    return this.#scope.vars;
  }

  get item(): Json {
    return this.#item?.item?.value ?? null;
  }

  get index(): Json {
    return (this.#item ?? this.#node)?.item?.index ?? null;
  }

  get previous(): Json {
    if (this.latest !== undefined) return this.latest;
    return this.#node?.role === "round" ? (this.#node.item?.value ?? null) : null;
  }

  get trigger(): Json {
    return this.#turn.run.trigger;
  }

  get run(): Json {
    const { id, origin } = this.#turn.run;
    const { workflow, labels, startedBy, createdAt } = origin;
    return { id, workflow, labels, started_by: startedBy, started_at: new Date(createdAt).toISOString() };
  }

  get interrupt(): Json {
    if (!this.#notice?.interrupt) return null;
    const { id, message, payload, escalated } = this.#notice.interrupt;
    return { id, url: this.#turn.around.interruptUrl(id), message, payload, escalated };
  }

  lookup(map: StepMap, id: string): Json {
    const node = this.#scope.names.get(id)?.value;
    if (!node) return null;
    if (map === "steps") return node.output;
    if (map === "status") return node.status;
    if (map === "errors") return errorOf(node);
    if (map === "paired") return pairedWith(this.#item, node);
    if (!this.#node || wholeOf(this.#node).place !== node.place) return approvalOf(node);
    return this.unanswered ? null : approvalOf(this.#node);
  }

  visibleSteps(): readonly string[] {
    const nodes = this.#node
      ? [...ancestors(wholeOf(this.#node).place)].map((place) => place.value)
      : this.#scope.members();
    return nodes.toSorted((a, b) => a.number - b.number).map((node) => node.key);
  }

  secret(name: string): string {
    if (!this.revealed) return secretPlaceholder;
    const value = this.#turn.around.secret(name);
    this.revealed.push(value);
    return value;
  }

  derived(value: Json): void {
    if (typeof value === "string") this.made?.add(value);
    else if (Array.isArray(value)) for (const part of value) this.derived(part);
    else if (isObject(value)) for (const part of Object.values(value)) this.derived(part);
  }
}

export function namesFor(turn: Turn, node: Node): Names {
  return new Names(turn, workflowScopeOf(authorOf(node)), node);
}
