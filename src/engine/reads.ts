import type { Catalog } from "../catalog/catalog.ts";
import { runOfInterrupt, unknownInterrupt } from "../kernel/interrupts.ts";
import { findNode, findScope } from "../kernel/paths.ts";
import type { Surroundings } from "../kernel/protocol.ts";
import { unknownWorkflow } from "../kernel/requirements.ts";
import { callInputOf } from "../kernel/state/node.ts";
import type { Run } from "../kernel/state/run.ts";
import { graphNodeOf, graphNodeOfStep, interruptView, runView, stepView } from "../kernel/views.ts";
import { RegraftError } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import { fromText } from "../model/json.ts";
import type { InterruptView, RunSummary } from "../model/views.ts";
import type { Store } from "../store/store.ts";
import { readAttempts } from "./attempt-history.ts";
import type { Definitions } from "./definitions.ts";
import type { Driver } from "./driver.ts";
import type { Engine } from "./engine.ts";
import { readInterruptRows } from "./interrupt-rows.ts";
import { foldJournal, readJournal } from "./journal.ts";
import { payloadsOf } from "./payloads.ts";
import { hasCode, unknownRun } from "./refusals.ts";

interface Dependencies {
  readonly store: Store;
  readonly catalog: Catalog;
  readonly definitions: Definitions;
  readonly around: Surroundings;
  readonly driver: Driver;
}

export interface Reads extends Pick<
  Engine,
  "get" | "steps" | "step" | "graph" | "readValue" | "interrupts" | "interrupt"
> {
  /** Keeps a large run that has left memory at hand, since its steps are about to be read page by page. */
  keep(run: Run): void;
  /** Lets go of those that have not been read since the last call. */
  tidy(): void;
}

const worthKeeping = 1000;
const mostKept = 4;

export function viewOfInterrupt(run: Run, id: string): InterruptView {
  const interrupt = run.extras?.interrupts.get(id);
  if (!interrupt) throw unknownInterrupt(id);
  return interruptView(run, interrupt);
}

export function createReads(dependencies: Dependencies): Reads {
  const { store, catalog, around, driver } = dependencies;
  const kept = new Map<string, { readonly run: Run; used: boolean }>();

  function keep(run: Run): void {
    if (run.nodes.length < worthKeeping) return;
    const [oldest] = kept.keys();
    if (oldest !== undefined && kept.size >= mostKept) kept.delete(oldest);
    kept.set(run.id, { run, used: true });
  }

  /** Looks at a run without carrying it on. What is seen is on disk by the time it is given. */
  async function look<T>(runId: string, see: (run: Run, row?: RunSummary) => T): Promise<T> {
    const resident = driver.residents.get(runId);
    if (resident && !resident.setback) {
      const seen = see(resident.run);
      await driver.durable(resident);
      return seen;
    }
    const row = await store.run(runId);
    if (!row) throw unknownRun(runId);
    const known = kept.get(runId)?.run;
    const run = known?.seq === row.seq ? known : await foldJournal(dependencies, runId);
    keep(run);
    return see(run, run.seq === row.seq ? row : undefined);
  }

  async function searchValue(runId: string, hash: string): Promise<string | undefined> {
    const isIt = (text: string): boolean => hashOf(text) === hash;
    for await (const entries of readJournal(store, runId)) {
      const texts = entries.flatMap((entry) => entry.events.flatMap(payloadsOf)).map((payload) => payload.json);
      const found = texts.find(isIt);
      if (found !== undefined) return found;
    }
    // The output of a step with items is put together from theirs, and is in no event.
    return look(runId, (run) =>
      run.nodes
        .filter((node) => node.inner?.kind === "items")
        .map((node) => JSON.stringify(node.output))
        .find(isIt),
    );
  }

  return {
    keep,
    tidy() {
      for (const [runId, entry] of kept) {
        if (!entry.used) kept.delete(runId);
        entry.used = false;
      }
    },
    // A run that is only read has not worked out what is ready, which its row knows.
    get: (runId) =>
      look(runId, (run, row) => ({
        ...runView(run),
        ...(row && { status: row.status, needsAttention: row.needsAttention }),
      })),
    steps: (runId, { path, offset, limit }) =>
      look(runId, (run) => {
        const nodes = findScope(run, path).listed();
        return { steps: nodes.slice(offset, offset + limit).map((node) => stepView(run, node)), total: nodes.length };
      }),
    async step(runId, path) {
      const { number, input, ...seen } = await look(runId, (run) => {
        const node = findNode(run, path);
        return {
          number: node.number,
          input: node.input ?? callInputOf(node),
          step: stepView(run, node),
          lessons: node.trouble?.lessons ?? [],
        };
      });
      return {
        ...seen,
        input: input === undefined ? undefined : fromText(input),
        attempts: await readAttempts(store, runId, number),
      };
    },
    async graph(of, { path, offset, limit }) {
      if ("runId" in of) {
        return look(of.runId, (run) => {
          const nodes = findScope(run, path).members();
          return {
            version: run.graphVersion,
            nodes: nodes.slice(offset, offset + limit).map(graphNodeOf),
            total: nodes.length,
          };
        });
      }
      if (!catalog.workflow(of.workflow)) await catalog.rescan();
      const steps = catalog.workflow(of.workflow)?.steps;
      if (!steps) throw unknownWorkflow(around, of.workflow);
      return {
        version: 0,
        nodes: steps.slice(offset, offset + limit).map((step) => graphNodeOfStep(step)),
        total: steps.length,
      };
    },
    async readValue(runId, hash) {
      const found = (await store.value(hash)) ?? (runId ? await searchValue(runId, hash) : undefined);
      if (found === undefined)
        throw new RegraftError("unknown_value", `there is no value ${hash}${runId && ` in run ${runId}`}`);
      return typeof found === "string" ? Buffer.from(found) : found;
    },
    async interrupts(filter) {
      const rows = await store.listInterrupts(filter);
      if (rows.length === 0 && filter.runId && !(await store.run(filter.runId))) throw unknownRun(filter.runId);
      return readInterruptRows(store, rows);
    },
    interrupt: (id) => aboutInterrupt(id, (runId) => look(runId, (run) => viewOfInterrupt(run, id))),
  };
}

/** Does something with an interrupt's run. To the caller, no such run means no such interrupt. */
export async function aboutInterrupt<T>(id: string, task: (runId: string) => Promise<T>): Promise<T> {
  try {
    return await task(runOfInterrupt(id));
  } catch (error) {
    throw hasCode(error, "unknown_run") ? unknownInterrupt(id) : error;
  }
}
