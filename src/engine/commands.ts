import type { Catalog } from "../catalog/catalog.ts";
import type { Command } from "../kernel/protocol.ts";
import type { Run } from "../kernel/state/run.ts";
import { runView } from "../kernel/views.ts";
import { may } from "../model/actor.ts";
import { RegraftError } from "../model/errors.ts";
import { hasEnded } from "../model/views.ts";
import type { RunHead, Store } from "../store/store.ts";
import type { Driver } from "./driver.ts";
import type { Engine } from "./engine.ts";
import { aboutInterrupt, viewOfInterrupt } from "./reads.ts";
import { hasCode, unknownRun } from "./refusals.ts";
import type { Subscribers } from "./subscribers.ts";

interface Dependencies {
  readonly store: Store;
  readonly catalog: Catalog;
  readonly driver: Driver;
  readonly subscribers: Subscribers;
}

type Commands = Pick<Engine, "cancel" | "pause" | "resume" | "signal" | "mutate" | "answer" | "delete">;

/** Removes ended runs, and gives their ids. One that has been resumed, on disk or so far only in memory, stays. */
export async function removeRuns(
  { store, driver, subscribers }: Dependencies,
  runs: readonly RunHead[],
): Promise<string[]> {
  const unused = runs.filter(({ runId }) => !driver.carries(runId));
  const removed = unused.length > 0 ? await store.deleteRuns(unused) : [];
  for (const runId of removed) subscribers.committed(runId);
  return removed;
}

export function createCommands(dependencies: Dependencies): Commands {
  const { store, catalog, driver } = dependencies;

  /** Gives what `see` makes of the run just after the command, once that is on disk. */
  async function send<T>(runId: string, command: Command, see: (run: Run, versionBefore: number) => T): Promise<T> {
    let resident = driver.residents.get(runId);
    while (!resident?.present) resident = await driver.adopt(runId);
    const before = resident.run.graphVersion;
    driver.apply(resident, command);
    const seen = see(resident.run, before);
    await driver.durable(resident);
    return seen;
  }

  return {
    cancel: (runId, reason, { name }) => send(runId, { type: "cancel", reason, by: name }, runView),
    pause: (runId, { name }) => send(runId, { type: "pause", by: name }, runView),
    async resume(runId, { latest = false, budget }, { name }) {
      if (latest) await catalog.rescan();
      return send(runId, { type: "resume", by: name, latest, budget }, runView);
    },
    signal: (runId, name, data) => send(runId, { type: "signal", name, data }, () => {}),
    async mutate(runId, { operations, expectedVersion, scope = "" }, actor) {
      const command: Command = {
        type: "mutate",
        operations,
        expectedVersion,
        scope,
        by: actor.name,
        admin: may(actor, "admin"),
      };
      const attempt = (): ReturnType<Engine["mutate"]> =>
        send(runId, command, ({ graphVersion }, before) => ({
          version: graphVersion,
          queued: graphVersion === before,
        }));
      try {
        return await attempt();
      } catch (error) {
        // It may name a file that was saved a moment ago.
        if (!hasCode(error, "unknown_tool") && !hasCode(error, "unknown_workflow")) throw error;
        await catalog.rescan();
        return attempt();
      }
    },
    answer: (id, { approved, feedback = "", data }, actor) =>
      aboutInterrupt(id, (runId) =>
        send(runId, { type: "answer", id, actor, approved, feedback, data }, (run) => viewOfInterrupt(run, id)),
      ),
    async delete(runId) {
      const row = await store.run(runId);
      if (!row) throw unknownRun(runId);
      const removed = hasEnded(row.status) ? await removeRuns(dependencies, [{ runId, seq: row.seq }]) : [];
      if (removed.length > 0) return;
      if (!(await store.run(runId))) throw unknownRun(runId);
      throw new RegraftError("wrong_state", `run ${runId} has not ended; cancel it first`);
    },
  };
}
