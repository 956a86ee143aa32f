import { create } from "@bufbuild/protobuf";
import { WorkflowStartedSchema } from "../gen/regraft/v1/event_pb.ts";
import { RegraftError } from "../model/errors.ts";
import { type Json, type JsonObject, toText } from "../model/json.ts";
import { closest, didYouMean } from "../model/suggest.ts";
import type { TraceContext } from "../model/trace-context.ts";
import { hasEnded } from "../model/views.ts";
import type { Budget, Workflow } from "../model/workflow.ts";
import { advance } from "./advance.ts";
import { Names } from "./bindings.ts";
import { acceptInput } from "./containers.ts";
import { createRun } from "./fold/fold.ts";
import { reopens } from "./fold/resume.ts";
import { holdsPermit } from "./permits.ts";
import type { Command, Decision, Surroundings } from "./protocol.ts";
import { checkWorkflow, unknownWorkflow } from "./requirements.ts";
import type { Library, Run } from "./state/run.ts";
import { Scope } from "./state/scope.ts";
import { cancelTree, closeScope } from "./stopping.ts";
import { emit, type Turn } from "./turn.ts";
import { statusOf } from "./views.ts";
import { payload, textPayload } from "./wire.ts";

export interface Start {
  readonly id: string;
  readonly at: number;
  readonly workflow: Workflow;
  readonly input: Json;
  readonly variables: JsonObject | undefined;
  readonly labels: Readonly<Record<string, string>> | undefined;
  readonly by: string;
  readonly budget: Budget | undefined;
  readonly trigger?: Json | undefined;
  readonly trace?: TraceContext | undefined;
}

function queueUnderLimit(turn: Turn): void {
  const { root } = turn.run;
  if (root.workflow.limit) holdsPermit(turn, undefined, root.workflow.id, root.workflow.limit, new Names(turn, root));
}

/** A variable need not be declared, but one that nothing mentions and that resembles a declared one is a slip. */
function refuseMisspelt({ id, variables, definition }: Workflow, given: JsonObject): void {
  for (const name of Object.keys(given)) {
    const meant = Object.hasOwn(variables, name) ? undefined : closest(name, Object.keys(variables));
    if (
      meant === undefined ||
      JSON.stringify(definition.document)
        .split(/[^\w-]+/)
        .includes(name)
    )
      continue;
    throw new RegraftError("invalid_input", `"${id}" has no variable "${name}"; did you mean "${meant}"?`);
  }
}

/** Makes a run and takes its first decision. Throws if the input is refused. */
export function startRun(start: Start, library: Library, around: Surroundings): { run: Run; decision: Decision } {
  const { id, at, workflow, variables, labels = {}, budget, trigger } = start;
  // The limits come first, so that no schema is made to walk a value that is past them.
  const given = toText(start.input, "the input", around.limits);
  if (variables) refuseMisspelt(workflow, variables);
  const value = create(WorkflowStartedSchema, {
    workflow: workflow.id,
    definition: workflow.hash,
    input: workflow.inputSchema ? payload(acceptInput(workflow, start.input)) : textPayload(given),
    variables: variables && textPayload(toText(variables, "the variables", around.limits)),
    labels,
    startedBy: start.by,
    ...start.trace,
    trigger: trigger === undefined ? undefined : textPayload(toText(trigger, "the trigger", around.limits)),
    budget,
  });
  const run = createRun(id, value, at, library);
  const turn: Turn = { run, around, at, events: [], effects: [] };
  emit(turn, undefined, { case: "workflowStarted", value });
  queueUnderLimit(turn);
  advance(turn);
  return { run, decision: turn };
}

/** Makes a run of its own from one that was folded from another's journal. */
export function forkRun(
  run: Run,
  fork: { from: string; step: string; by: string; latest: boolean; at: number },
  around: Surroundings,
): Decision {
  const { root, origin, budget } = run;
  if (root.names.get(fork.step)?.value.role !== "step" || root.names.get(fork.step)?.value.removed) {
    const known = root.members().map((node) => node.key);
    throw new RegraftError(
      "unknown_node",
      `the run has no step "${fork.step}" to fork from${didYouMean(fork.step, known)}`,
    );
  }
  const turn: Turn = { run, around, at: fork.at, events: [], effects: [] };
  const { workflow, labels } = origin;
  const value = {
    workflow,
    definition: root.workflow.hash,
    labels,
    budget,
    startedBy: fork.by,
    forkedFrom: fork.from,
    forkStep: fork.step,
  };
  emit(turn, undefined, { case: "workflowStarted", value });
  reopenRun(turn, { by: fork.by, latest: fork.latest, budget: undefined });
  advance(turn);
  return turn;
}

export function onCancel(turn: Turn, { reason, by }: Command & { type: "cancel" }): void {
  const { ended, root } = turn.run;
  if (ended === "cancelled" || (!ended && root.forced)) return;
  if (ended) throw new RegraftError("wrong_state", `the run has already ${ended}`);
  closeScope(turn, root, `cancelled by ${by}${reason && `: ${reason}`}`);
}

export function onPause(turn: Turn, by: string): void {
  const { run } = turn;
  if (run.ended || run.root.closing) {
    throw new RegraftError(
      "wrong_state",
      `the run ${run.ended ? `has ended (${run.ended})` : "is ending"}, so it cannot be paused`,
    );
  }
  if (!run.paused) emit(turn, undefined, { case: "workflowPaused", value: { by } });
}

export function onResume(turn: Turn, command: Command & { type: "resume" }): void {
  const status = statusOf(turn.run);
  if (status !== "paused" && status !== "failed" && status !== "cancelled") {
    throw new RegraftError(
      "wrong_state",
      `the run is ${status}, and only a failed, cancelled or paused run can be resumed`,
    );
  }
  reopenRun(turn, command);
}

/** The scopes that a resume would go on in whose workflow has a newer version. */
function upgradesOf(turn: Turn): { scope: Scope; workflow: Workflow }[] {
  const { run, around } = turn;
  const upgrades = [];
  const scopes = [run.root];
  for (const scope of scopes) {
    for (const node of scope.nodes) {
      if (node.inner && !node.inner.calls && (reopens(node) || !hasEnded(node.status))) scopes.push(node.inner);
    }
    if (scope.kind !== "workflow") continue;
    const workflow = around.workflow(scope.workflow.id);
    if (!workflow) throw unknownWorkflow(around, scope.workflow.id);
    if (workflow.hash === scope.workflow.hash) continue;
    if (scope.mutated) {
      throw new RegraftError(
        "wrong_state",
        `the graph of "${workflow.id}" was changed in this run, and its newest version would undo that; go on without --latest, or start a new run`,
      );
    }
    checkWorkflow(around, workflow);
    if (scope === run.root) {
      // A key that cannot be rendered is refused here, while nothing has changed.
      const vars = { ...workflow.variables, ...scope.overrides };
      const next = Object.assign(new Scope("workflow", undefined, workflow), { input: scope.input, vars });
      workflow.limit?.key?.render(new Names(turn, next));
    }
    upgrades.push({ scope, workflow });
  }
  return upgrades;
}

function reopenRun(turn: Turn, how: { by: string; latest: boolean; budget: Budget | undefined }): void {
  const { run } = turn;
  if (how.latest) {
    if (run.root.executing > 0)
      throw new RegraftError("wrong_state", "attempts are still executing; resume with --latest once they have ended");
    const upgrades = upgradesOf(turn);
    for (const node of run.root.nodes.filter(({ admitted }) => admitted))
      cancelTree(turn, node, "the run takes the newest version");
    for (const { scope, workflow } of upgrades) {
      // An upgrade further out may have made its owner start afresh.
      if (!scope.owner || scope.owner.inner === scope)
        emit(turn, scope.owner, { case: "graphUpgraded", value: { definition: workflow.hash } });
    }
  }
  const needsPlace = !run.extras?.permits.has(0);
  emit(turn, undefined, { case: "workflowResumed", value: { by: how.by, latest: how.latest, budget: how.budget } });
  if (needsPlace) queueUnderLimit(turn);
}
