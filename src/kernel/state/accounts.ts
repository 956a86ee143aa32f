import type { BudgetState } from "../../model/calls.ts";
import { addUsage } from "../../model/usage.ts";
import type { Budget, Usage } from "../../model/workflow.ts";
import type { Node } from "./node.ts";
import { type Account, noUsage, type Run } from "./run.ts";

export { addUsage };

export const dimensions = ["tokens", "usd"] as const;

export function createAccount(): Account {
  return { spent: noUsage, reserved: noUsage };
}

/** A node's own account and every one that it rolls up into. */
export function accountsOf(run: Run, node: Node): Account[] {
  const accounts = [run.account];
  for (let at: Node | undefined = node; at; at = at.scope.owner) accounts.push((at.account ??= createAccount()));
  return accounts;
}

export interface Bound {
  /** What has the budget, for messages. */
  readonly holder: string;
  readonly budget: Budget;
  readonly account: Account;
}

/** The budgets that a node spends from. */
export function boundsOf(run: Run, node: Node): Bound[] {
  const bounds: Bound[] = run.budget ? [{ holder: "the run", budget: run.budget, account: run.account }] : [];
  for (let at: Node | undefined = node; at; at = at.scope.owner) {
    const own = at.role === "item" || at.role === "round" ? undefined : at.step.budget;
    const nested = at.inner?.kind === "workflow" ? at.inner.workflow.budget : undefined;
    // An attempt that has yet to start will have terms of its own.
    const usd = at.status === "pending" ? undefined : at.terms?.max_cost_usd;
    if (!own && !nested && usd === undefined) continue;
    const account = (at.account ??= createAccount());
    for (const budget of [own, nested, usd !== undefined && { usd }])
      if (budget) bounds.push({ holder: `step "${at.path}"`, budget, account });
  }
  return bounds;
}

/** What a budget has left, which is below 0 if it is overdrawn, and infinite if it has no such limit. */
export function leftOf({ budget, account }: Bound): Usage {
  return addUsage({ tokens: budget.tokens ?? Infinity, usd: budget.usd ?? Infinity }, account.spent, -1);
}

const untouched: BudgetState = { total: {}, spent: noUsage };

/** For each dimension, the budget around a node that has the least left. */
export function budgetStateOf(run: Run, node: Node): BudgetState {
  const bounds = boundsOf(run, node);
  if (bounds.length === 0 && run.account.spent === noUsage) return untouched;
  const total: { tokens?: number; usd?: number } = {};
  const spent = { ...run.account.spent };
  for (const { budget, account } of bounds) {
    for (const dimension of dimensions) {
      const most = budget[dimension];
      if (most === undefined || most - account.spent[dimension] >= (total[dimension] ?? Infinity) - spent[dimension])
        continue;
      total[dimension] = most;
      spent[dimension] = account.spent[dimension];
    }
  }
  return { total, spent };
}
