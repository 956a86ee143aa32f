import type { Offer } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import { isObject, type JsonObject } from "../model/json.ts";
import { hasEnded } from "../model/views.ts";
import { addAides } from "./aides.ts";
import { namesFor } from "./bindings.ts";
import { failNode } from "./failure.ts";
import { skip } from "./readiness.ts";
import { awaitsCleanup, servedBy } from "./state/aides.ts";
import type { Node } from "./state/node.ts";
import { settingsOf } from "./terms.ts";
import type { Turn } from "./turn.ts";

// `isolation: worktree` is two aides that call the `worktree` tool. They join together, before the agent starts, so
// that its scope cannot end without the clean-up, which a cancelled function could never ask for.

/** What the tool is asked to do once the agent has completed, and once it has ended in any other way. */
const policies: ReadonlyMap<unknown, readonly [completed: string, otherwise: string]> = new Map([
  ["preserve", ["release", "release"]],
  ["destroy_on_success", ["remove", "release"]],
  ["destroy_on_completion", ["remove", "remove"]],
]);

type Errands = readonly [worktree: JsonObject, cleanup: JsonObject];

/** The inputs of a node's two aides, or undefined if it is not isolated. Throws what is wrong with its settings. */
function errandsOf(turn: Turn, node: Node, offer: Offer | undefined): Errands | undefined {
  const { worktree, cleanup } = node.aides ?? {};
  // Whatever an earlier attempt did is in the worktree that it had, or on that one's branch.
  if (worktree?.errand && cleanup?.errand && (node.inner || worktree.status !== "failed"))
    return [worktree.errand.input, cleanup.errand.input];
  if (node.inner || offer?.kind !== "agent") return undefined;
  const config = node.step.config?.render(namesFor(turn, node));
  const settings = settingsOf(turn.around, offer, isObject(config) ? config : {});
  const { isolation = "", cleanup_policy: policy = "preserve", cwd } = settings;
  const refuse = (name: string, wanted: string): never => {
    throw new RegraftError("invalid_input", `config.${name} must be ${wanted}, not ${JSON.stringify(settings[name])}`);
  };
  const [completed, otherwise] = policies.get(policy) ?? refuse("cleanup_policy", [...policies.keys()].join(" or "));
  if (isolation === "") return undefined;
  if (isolation !== "worktree") refuse("isolation", '"worktree"');
  const { id } = turn.run;
  const name = `${node.step.id.replace(/\W+/g, "_").slice(0, 40)}-${hashOf(`${id}:${node.number}`).slice(0, 10)}`;
  return [
    { create: name, holder: `${id} ${node.path}`, ...(cwd !== undefined && { repo: cwd }) },
    { completed, otherwise },
  ];
}

/** Whether a node has the worktree that it needs, if any. If not, it now waits for one, or has failed for want of it. */
export function hasWorktree(turn: Turn, node: Node, offer: Offer | undefined): boolean {
  const errands = errandsOf(turn, node, offer);
  if (!errands) return true;
  const { worktree, cleanup } = node.aides ?? {};
  const fault = worktree?.status === "failed" ? worktree.trouble?.fault : undefined;
  if (!awaitsCleanup(node)) {
    addAides(turn, node, { worktree: errands[0], cleanup: errands[1] });
  } else if (cleanup?.admitted) {
    return false; // It was resumed during its clean-up, which must end first.
  } else if (fault && fault.stepId !== node.trouble?.fault?.stepId) {
    failNode(turn, node, fault);
  } else if (fault || worktree?.status === "cancelled") {
    // It has been resumed since that try.
    addAides(turn, node, { worktree: errands[0] });
  }
  return node.aides?.worktree?.status === "completed";
}

/** Whether a node is a clean-up that is not to start: it is too early, or there is nothing to do and it is now skipped. */
export function withholdsCleanup(turn: Turn, node: Node): boolean {
  if (node.errand?.duty !== "cleanup") return false;
  const agent = servedBy(node.errand);
  const made = agent.aides?.worktree;
  if (!made || !hasEnded(made.status) || !hasEnded(agent.status) || agent.inner?.lingering) return true;
  const isRefused = made.status === "failed" && made.trouble?.fault?.permanent === true;
  if (isRefused) skip(turn, node, "not_taken");
  return isRefused;
}
