import type { Usage } from "./workflow.ts";

/** Dollars are rounded to a billionth, so that what is reserved and released comes back to exactly nothing. */
export function addUsage(a: Usage, b: Usage, sign = 1): Usage {
  return { tokens: a.tokens + sign * b.tokens, usd: Math.round((a.usd + sign * b.usd) * 1e9) / 1e9 };
}
