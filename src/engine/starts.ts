import { v7 as uuid } from "uuid";
import type { Catalog } from "../catalog/catalog.ts";
import type { Entry } from "../gen/regraft/journal/v1/journal_pb.ts";
import { forkRun, startRun } from "../kernel/lifecycle.ts";
import type { Surroundings } from "../kernel/protocol.ts";
import { checkWorkflow, unknownWorkflow } from "../kernel/requirements.ts";
import { runView } from "../kernel/views.ts";
import type { Actor } from "../model/actor.ts";
import type { Clock } from "../model/clock.ts";
import { RegraftError } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import { canonicalText, toText } from "../model/json.ts";
import type { RunView } from "../model/views.ts";
import type { Budget, Workflow } from "../model/workflow.ts";
import type { KeyOwner, RunChange, Store } from "../store/store.ts";
import { entryOf } from "./codec.ts";
import type { Definitions } from "./definitions.ts";
import type { Driver } from "./driver.ts";
import type { Abort, Engine, StartRequest } from "./engine.ts";
import { foldJournal } from "./journal.ts";
import { KeyTaken, stopping } from "./refusals.ts";
import type { Watchers } from "./watchers.ts";

interface Dependencies extends Pick<Engine, "get" | "wait"> {
  readonly store: Store;
  readonly catalog: Catalog;
  readonly clock: Clock;
  readonly definitions: Definitions;
  readonly around: Surroundings;
  readonly driver: Driver;
  readonly watchers: Watchers;
  readonly defaultBudget?: Budget | undefined;
}

export interface Starts extends Pick<Engine, "start" | "fork"> {
  /** What workflows need may have come or gone. */
  catalogChanged(): void;
}

const newRunId = (): string => `wf_${uuid()}`;

export function createStarts(dependencies: Dependencies): Starts {
  const { store, catalog, clock, definitions, around, driver, watchers } = dependencies;
  let runnable = new WeakSet<Workflow>();

  /** The workflow, once it is known to have all that it needs. A file that was saved a moment ago counts. */
  async function resolve(named: StartRequest["workflow"]): Promise<Workflow> {
    const pinned = typeof named === "string" ? undefined : await catalog.pin(named);
    const lookUp = (): Workflow | undefined => (typeof named === "string" ? catalog.workflow(named) : pinned);
    const find = (): Workflow => {
      const workflow = lookUp();
      if (!workflow) throw unknownWorkflow(around, typeof named === "string" ? named : named.file);
      if (!runnable.has(workflow)) checkWorkflow(around, workflow);
      return workflow;
    };
    const accept = (): Workflow => {
      const workflow = find();
      runnable.add(workflow);
      return workflow;
    };
    try {
      await catalog.awaitTools({ workflow: find(), lacking: false });
      return accept();
    } catch {
      await catalog.rescan();
    }
    const workflow = lookUp();
    const causes = workflow ? await catalog.awaitTools({ workflow, lacking: true }) : [];
    try {
      return accept();
    } catch (error) {
      if (!(error instanceof RegraftError) || causes.length === 0) throw error;
      throw new RegraftError(error.code, [error.message, ...causes.map(({ message }) => message)].join("\n"));
    }
  }

  function keyOf(workflow: string, request: StartRequest, actor: Actor): RunChange["key"] {
    const { idempotencyKey, input = null, variables = {}, trigger } = request;
    if (!idempotencyKey) return undefined;
    // A caller's key has a slash and this has none, so that no caller can take a firing's key.
    if (trigger) return { name: hashOf(JSON.stringify([workflow, actor.name, idempotencyKey])), fingerprint: "" };
    toText(input, "the input", around.limits);
    toText(variables, "the variables", around.limits);
    return { name: `${workflow}/${idempotencyKey}`, fingerprint: hashOf(canonicalText([input, variables])) };
  }

  function existing(
    owner: KeyOwner,
    key: RunChange["key"],
    request: StartRequest,
    signal: Abort | undefined,
  ): Promise<RunView> {
    if (owner.fingerprint !== key?.fingerprint) {
      throw new RegraftError(
        "key_conflict",
        `the key "${request.idempotencyKey}" started run ${owner.runId} with another input; use a new key`,
      );
    }
    return request.wait ? dependencies.wait(owner.runId, { signal }) : dependencies.get(owner.runId);
  }

  async function start(request: StartRequest, actor: Actor, signal?: Abort): Promise<RunView> {
    const { workflow: named, input = null, variables, labels, trigger, trace } = request;
    let key = typeof named === "string" ? keyOf(named, request, actor) : undefined;
    try {
      const known = typeof named === "string" ? catalog.workflow(named) : undefined;
      const workflow = definitions.hold(known && runnable.has(known) ? known : await resolve(named));
      if (!around.mayStart) throw stopping();
      key ??= keyOf(workflow.id, request, actor);
      const standing = workflow.budget ?? dependencies.defaultBudget;
      const budget = request.budget ? { ...standing, ...request.budget } : standing;
      const given = { id: newRunId(), at: clock.now(), workflow, input, variables, labels, by: actor.name, budget };
      const { run, decision } = startRun({ ...given, trigger, trace }, definitions.library, around);
      const resident = driver.admit(run, decision);
      resident.key = key;
      if (request.wait) return await watchers.watch(run.id, false, signal);
      const view = runView(run);
      await driver.durable(resident);
      return view;
    } catch (error) {
      // A repeated start finds its run even if the workflow has changed or gone since.
      const refused = error instanceof RegraftError && error.code !== "unavailable" && error.code !== "cancelled";
      const owner =
        error instanceof KeyTaken ? error.owner : refused && key ? await store.keyOwner(key.name) : undefined;
      if (!owner) throw error;
      return existing(owner, key, request, signal);
    }
  }

  return {
    start,
    async fork(runId, { fromStep, latest = false }, actor) {
      if (latest) await catalog.rescan();
      const inherited: Entry[] = [];
      const each = (entries: Entry[]): void =>
        entries.forEach(({ at, events }) => inherited.push(entryOf(at, events, true)));
      const run = await foldJournal(dependencies, runId, { id: newRunId(), each });
      if (!around.mayStart) throw stopping();
      const decision = forkRun(run, { from: runId, step: fromStep, by: actor.name, latest, at: clock.now() }, around);
      const view = runView(run);
      await driver.durable(driver.admit(run, decision, inherited));
      return view;
    },
    catalogChanged: () => void (runnable = new WeakSet()),
  };
}
