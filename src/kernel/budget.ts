import type { Fault, Offer } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import type { Usage } from "../model/workflow.ts";
import { accountsOf, addUsage, type Bound, boundsOf, dimensions, leftOf } from "./state/accounts.ts";
import type { Node } from "./state/node.ts";
import { extrasOf, type PendingReservation, type Run } from "./state/run.ts";
import { emit, type Turn } from "./turn.ts";

type Dimension = (typeof dimensions)[number];

const amountOf = (value: number, dimension: Dimension): string =>
  dimension === "usd" ? `$${value}` : `${value} tokens`;

function spentMessage(run: Run, { holder, budget, account }: Bound, dimension: Dimension, needed?: number): string {
  const [spent, total] = [account.spent[dimension], budget[dimension] ?? 0].map((value) => amountOf(value, dimension));
  const held = needed === undefined ? 0 : account.reserved[dimension];
  const aside = held > 0 ? ` and set aside ${amountOf(held, dimension)}` : "";
  const need = needed === undefined ? "" : `, and this call needs ${amountOf(needed, dimension)}`;
  const advice =
    account === run.account ? "resume the run with a larger budget" : "raise that budget and resume with --latest";
  return `${holder} has spent ${spent}${aside} of its budget of ${total}${need}; ${advice}`;
}

/** No agent starts on a budget that is used up, and nothing but clean-up on one that is overdrawn. */
export function refuseIfSpent(run: Run, node: Node, offer: Offer | undefined): void {
  for (const bound of boundsOf(run, node)) {
    const left = leftOf(bound);
    for (const dimension of dimensions) {
      const barred =
        offer?.kind === "agent" ? left[dimension] <= 0 : left[dimension] < 0 && node.step.runIf !== "always";
      if (barred) throw new RegraftError("budget_exceeded", spentMessage(run, bound, dimension));
    }
  }
}

/**
 * Whether waiting can give a call more of a budget. It waits only for leaves, and only while it holds nothing itself:
 * a function may be waiting for this very call, and two holders could wait for each other.
 */
function mayWait(run: Run, node: Node, { account }: Bound): boolean {
  if (node.reservation) return false;
  for (const other of run.dispatched) {
    if (other.reservation && !other.inner && accountsOf(run, other).includes(account)) return true;
  }
  return false;
}

/** What a reservation gets: an amount, a refusal, or undefined while other calls hold what it needs. */
function assess(run: Run, { node, reservation }: PendingReservation): Usage | Fault | undefined {
  const { most, least = most, unpriced } = reservation;
  let share = 1;
  let waits = false;
  for (const bound of boundsOf(run, node)) {
    if (unpriced && bound.budget.usd !== undefined) {
      const message = `${bound.holder} has a budget in dollars, but the price of this call is unknown`;
      return { code: "unpriced", message, permanent: true };
    }
    const left = leftOf(bound);
    const free = addUsage(left, bound.account.reserved, -1);
    const short = dimensions.filter((dimension) => most[dimension] > free[dimension]);
    const patient = short.length > 0 && mayWait(run, node, bound);
    for (const dimension of short) {
      if (least[dimension] > (patient ? left : free)[dimension]) {
        const message = spentMessage(run, bound, dimension, least[dimension]);
        return { code: "budget_exceeded", message, permanent: true };
      }
      if (!patient)
        share = Math.min(share, (free[dimension] - least[dimension]) / (most[dimension] - least[dimension]));
    }
    waits ||= patient;
  }
  if (waits) return undefined;
  if (share === 1) return most;
  // Rounded down to whole units, but not by the error of the division.
  const part = (dimension: Dimension, units: number): number =>
    Math.floor((least[dimension] + (most[dimension] - least[dimension]) * share) * units + 1e-6) / units;
  return { tokens: part("tokens", 1), usd: part("usd", 1e9) };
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
  reassess(turn);
}

/** Answers the waiting reservations that need wait no longer. */
export function reassess(turn: Turn): void {
  const { extras } = turn.run;
  if (extras) extras.reservations = extras.reservations.filter((pending) => !answer(turn, pending));
}

/** A call that ends without saying what it used is charged all that it set aside. */
export function settleReservation(turn: Turn, node: Node): void {
  if (node.reservation) charge(turn, node, node.reservation, true);
}
