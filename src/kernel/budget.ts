import type { Fault, Offer } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import type { Usage } from "../model/workflow.ts";
import { type Bound, boundsOf, dimensions } from "./state/accounts.ts";
import type { Node } from "./state/node.ts";
import { extrasOf, noUsage, type PendingReservation, type Run } from "./state/run.ts";
import { emit, type Turn } from "./turn.ts";

type Dimension = (typeof dimensions)[number];

const amountOf = (value: number, dimension: Dimension): string =>
  dimension === "usd" ? `$${value}` : `${value} tokens`;

function spentMessage({ holder, budget, account }: Bound, dimension: Dimension, needed?: number): string {
  const [spent, total] = [account.spent[dimension], budget[dimension] ?? 0].map((value) => amountOf(value, dimension));
  const need = needed === undefined ? "" : `, and this call needs ${amountOf(needed, dimension)}`;
  return `${holder} has spent ${spent} of its budget of ${total}${need}; resume the run with a larger budget`;
}

/** No agent starts on a budget that is used up, and nothing but clean-up on one that is overdrawn. */
export function refuseIfSpent(run: Run, node: Node, offer: Offer | undefined): void {
  for (const bound of boundsOf(run, node)) {
    for (const dimension of dimensions) {
      const left = (bound.budget[dimension] ?? Infinity) - bound.account.spent[dimension];
      const barred = offer?.kind === "agent" ? left <= 0 : left < 0 && node.step.runIf !== "always";
      if (barred) throw new RegraftError("budget_exceeded", spentMessage(bound, dimension));
    }
  }
}

/** What a reservation gets: an amount, a refusal, or undefined while other calls hold what it needs. */
function assess(run: Run, { node, reservation }: PendingReservation): Usage | Fault | undefined {
  const { most, least = most, unpriced } = reservation;
  const own = node.reservation ?? noUsage;
  let share = 1;
  let waits = false;
  for (const bound of boundsOf(run, node)) {
    const { holder, budget, account } = bound;
    if (unpriced && budget.usd !== undefined) {
      return {
        code: "unpriced",
        message: `${holder} has a budget in dollars, but the price of this call is unknown`,
        permanent: true,
      };
    }
    for (const dimension of dimensions) {
      const left = (budget[dimension] ?? Infinity) - account.spent[dimension] - own[dimension];
      if (least[dimension] > left)
        return { code: "budget_exceeded", message: spentMessage(bound, dimension, least[dimension]), permanent: true };
      const heldByOthers = account.reserved[dimension] - own[dimension];
      if (most[dimension] <= left - heldByOthers) continue;
      if (heldByOthers > 0) waits = true;
      else share = Math.min(share, (left - least[dimension]) / (most[dimension] - least[dimension]));
    }
  }
  if (waits) return undefined;
  const part = (dimension: Dimension): number => least[dimension] + (most[dimension] - least[dimension]) * share;
  return share === 1 ? most : { tokens: Math.floor(part("tokens")), usd: Math.floor(part("usd") * 1e9) / 1e9 };
}

/** False if it has to go on waiting. */
function answer(turn: Turn, pending: PendingReservation): boolean {
  const { node, dispatch, ticket } = pending;
  if (!node.live || node.dispatch !== dispatch) return true;
  const granted = assess(turn.run, pending);
  if (!granted) return false;
  if ("tokens" in granted) emit(turn, node, { case: "budgetReserved", value: { amount: granted } });
  turn.effects.push({ type: "grant", ticket, granted });
  return true;
}

export function reserve(turn: Turn, pending: PendingReservation): void {
  if (!answer(turn, pending)) extrasOf(turn.run).reservations.push(pending);
}

export function charge(turn: Turn, node: Node, amount: Usage, estimated = false): void {
  emit(turn, node, { case: "budgetCharged", value: { amount, estimated } });
  const { extras } = turn.run;
  if (extras) extras.reservations = extras.reservations.filter((pending) => !answer(turn, pending));
}

/** A call that ends without saying what it used is charged all that it set aside. */
export function settleReservation(turn: Turn, node: Node): void {
  if (node.reservation) charge(turn, node, node.reservation, true);
}
