import type { BudgetState } from "../../model/calls.ts";
import { hashOf } from "../../model/hash.ts";
import { isObject } from "../../model/json.ts";
import { addUsage } from "../../model/usage.ts";
import type { Usage } from "../../model/workflow.ts";
import type { BudgetView, DurableCalls } from "../../sdk/durable.ts";
import { checkOptions } from "../../sdk/file-spelling.ts";
import { refuseCall } from "./arguments.ts";
import { momentOf } from "./branch.ts";
import type { Session } from "./session.ts";

/** The members of `ctx` that answer at once, from the history alone. */
export function createReadings(
  session: Session,
  seed: string,
): Pick<DurableCalls, "now" | "random" | "uuid" | "budget"> {
  /** Each branch draws from a sequence of its own. */
  const draw = (member: string): string =>
    hashOf(`${seed}\n${session.nextKey(session.enter(member).position, member, "")}`);
  return {
    now: () => momentOf(session.enter("now")).at,
    random: () => Number.parseInt(draw("random").slice(0, 13), 16) / 2 ** 52,
    uuid() {
      const hex = draw("uuid");
      const variant = (8 + (Number.parseInt(hex.charAt(16), 16) % 4)).toString(16);
      return `${hex.slice(0, 8)}-${hex.slice(8, 12)}-4${hex.slice(13, 16)}-${variant}${hex.slice(17, 20)}-${hex.slice(20, 32)}`;
    },
    budget: createBudget(session),
  };
}

function createBudget(session: Session): BudgetView {
  const state = (): BudgetState => momentOf(session.branches.current()).budget;
  return {
    get total() {
      return { ...state().total };
    },
    get spent() {
      return { ...state().spent };
    },
    get remaining() {
      const { total, spent } = state();
      const left = addUsage({ tokens: total.tokens ?? Infinity, usd: total.usd ?? Infinity }, spent, -1);
      return { tokens: Math.max(0, left.tokens), usd: Math.max(0, left.usd) };
    },
    spend(amount) {
      const branch = session.enter("budget.spend");
      const usage = readUsage(amount);
      const { at, budget } = momentOf(branch);
      session.advance(branch, { at, budget: { total: budget.total, spent: addUsage(budget.spent, usage) } });
      session.say(branch, { type: "spend", usage });
    },
  };
}

function readUsage(amount: unknown): Usage {
  const given: Readonly<Record<string, unknown>> = isObject(amount) ? amount : { tokens: amount ?? null };
  checkOptions(given, { of: "ctx.budget.spend", known: ["tokens", "usd"], code: "invalid_call" });
  const { tokens = 0, usd = 0 } = given;
  if (isAmount(tokens) && isAmount(usd)) return { tokens: Math.ceil(tokens), usd };
  return refuseCall("budget.spend", "a number of tokens, or { tokens, usd }, with nothing below 0");
}

function isAmount(value: unknown): value is number {
  return typeof value === "number" && value >= 0 && value <= Number.MAX_SAFE_INTEGER;
}
