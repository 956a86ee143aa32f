import type { Offer, OfferKind } from "../model/calls.ts";
import { once } from "../model/once.ts";
import type { Workflow } from "../model/workflow.ts";
import type { Need } from "./listings.ts";

/**
 * What a run of `workflow` needs of each MCP server before it starts. A wrong guess costs only a wait, so a server's
 * name is looked for anywhere in the definition and its profiles. Code could call any tool.
 */
export function needsOf(
  { definition, steps }: Workflow,
  lacking: boolean,
  offer: (kind: OfferKind, name: string) => Offer | undefined,
): (server: string) => Need {
  const presets = (): unknown[] => steps.map(({ target }) => offer("agent", target.name)?.preset);
  const text = once(() => JSON.stringify([definition, presets()]));
  const runsCode = once(
    () =>
      definition.code !== undefined ||
      steps.some(({ target }) => offer("tool", target.name)?.durable ?? target.kind !== "tool"),
  );
  return (server) => {
    if (text().includes(`"${server}.`)) return lacking ? "new" : "any";
    return runsCode() ? "soon" : "none";
  };
}
