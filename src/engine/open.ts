import { create } from "@bufbuild/protobuf";
import type { Catalog, CatalogChange } from "../catalog/catalog.ts";
import { type Event, EventSchema } from "../gen/regraft/v1/event_pb.ts";
import type { Host } from "../host/host.ts";
import type { Surroundings } from "../kernel/protocol.ts";
import type { Clock } from "../model/clock.ts";
import type { Limits } from "../model/limits.ts";
import type { Logger } from "../model/logger.ts";
import type { Retention } from "../model/retention.ts";
import type { Budget } from "../model/workflow.ts";
import type { Store } from "../store/store.ts";
import type { Vault } from "../store/vault.ts";
import { encodeChunk, entryOf } from "./codec.ts";
import { createCommands, removeRuns } from "./commands.ts";
import { createDefinitions, type Definitions } from "./definitions.ts";
import { Driver } from "./driver.ts";
import type { Engine } from "./engine.ts";
import { streamEvents } from "./event-stream.ts";
import { streamInterrupts } from "./interrupt-stream.ts";
import { type LessonBook, openLessonBook } from "./lesson-book.ts";
import { createLimiter } from "./limiter.ts";
import type { Observer } from "./observer.ts";
import { createReads } from "./reads.ts";
import { stopping } from "./refusals.ts";
import { startRetention } from "./retention.ts";
import { createStarts } from "./starts.ts";
import { createSubscribers } from "./subscribers.ts";
import { startSweeper } from "./sweeper.ts";
import { createUsher } from "./usher.ts";
import { createWait } from "./wait.ts";
import { createWatchers } from "./watchers.ts";

export interface EngineParts {
  readonly store: Store;
  readonly catalog: Catalog;
  readonly host: Host;
  readonly vault: Vault;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly limits: Limits;
  readonly defaultBudget?: Budget | undefined;
  readonly retention?: Retention | undefined;
  readonly interruptUrl?: ((id: string) => string) | undefined;
  /** For tests: every function is run again from the top for each result. */
  readonly alwaysReplay?: boolean | undefined;
  readonly observers?: readonly Observer[] | undefined;
}

function surroundingsOf(
  parts: EngineParts,
  definitions: Definitions,
  lessons: LessonBook,
): Surroundings & { mayStart: boolean } {
  const { catalog, vault, limits, alwaysReplay = false, interruptUrl = (): string => "" } = parts;
  return {
    limits,
    alwaysReplay,
    interruptUrl,
    mayStart: true,
    offer: (kind, name) => catalog.offer(kind, name),
    offers: () => catalog.plugins().flatMap((plugin) => plugin.offers),
    workflow(id) {
      const workflow = catalog.workflow(id);
      return workflow && definitions.hold(workflow);
    },
    workflowIds: () => catalog.workflows().map((entry) => entry.workflow.id),
    secret: (name) => vault.get(name),
    remembered: (memory) => lessons.recall(memory),
  };
}

const catalogEvents = { loaded: "catalogLoaded", failed: "catalogFailed", removed: "catalogRemoved" } as const;

function catalogEvent({ type, problems, ...change }: CatalogChange): Event {
  return create(EventSchema, {
    payload: { case: catalogEvents[type], value: { ...change, problems: [...problems] } },
  });
}

export async function openEngine(parts: EngineParts): Promise<Engine> {
  const { store, catalog, clock, logger, observers = [] } = parts;
  const [lessons, permits, grants] = await Promise.all([
    openLessonBook(store, clock, logger),
    store.permits(),
    store.grants(clock.now()),
  ]);
  const definitions = createDefinitions(catalog);
  const around = surroundingsOf(parts, definitions, lessons);
  const subscribers = createSubscribers();
  const watchers = createWatchers();
  let stopSweeper: (() => Promise<void>) | undefined;
  let stopRetention: (() => Promise<void>) | undefined;

  const limiter = createLimiter(clock, (place) => {
    const carried = around.mayStart && (stopSweeper !== undefined || driver.residents.has(place.runId));
    if (carried) usher.show(place);
    return carried;
  });
  const common = { ...parts, definitions, around, lessons, limiter, subscribers, watchers };
  const driver: Driver = new Driver({
    ...common,
    observers,
    committed(run) {
      if (run.ended) reads.keep(run);
    },
  });
  const usher = createUsher(clock, driver, (runId) => limiter.update(runId, []));
  const reads = createReads({ ...common, driver });
  const wait = createWait({ ...common, driver, get: reads.get });
  const starts = createStarts({ ...common, driver, get: reads.get, wait });

  limiter.restore(permits, grants);

  async function announce(event: Event): Promise<void> {
    await store.announce(encodeChunk([entryOf(clock.now(), [event])], new Map()));
    subscribers.committed("");
  }

  const stopListening = catalog.onChange((change) => {
    starts.catalogChanged();
    for (const resident of driver.residents.values())
      if (resident.run.stranded > 0) driver.report(resident, { type: "catalogChanged" });
    announce(catalogEvent(change)).catch((error: unknown) =>
      logger.warn({ err: error }, "a change of the catalog could not be journalled"),
    );
  });

  return {
    ...reads,
    ...starts,
    ...createCommands({ ...common, driver }),
    wait,
    announce,
    list: (filter) => store.listRuns(filter),
    events: (request, signal) => streamEvents(common, request, signal),
    watchInterrupts: (runId, signal) => streamInterrupts(common, runId, signal),
    lessons: (workflow) => lessons.list(workflow),
    forgetLessons: (workflow, stepId) => lessons.forget(workflow, stepId),
    residentRuns: () => driver.residents.size,
    recover() {
      stopSweeper ??= startSweeper({
        ...common,
        driver,
        tidy() {
          reads.tidy();
          definitions.forget();
        },
      });
      stopRetention ??= startRetention({ ...common, remove: (runs) => removeRuns({ ...common, driver }, runs) });
      limiter.serveAll();
      return Promise.resolve();
    },
    async stop(grace) {
      around.mayStart = false;
      stopListening();
      usher.stop();
      await stopSweeper?.();
      await stopRetention?.();
      await driver.stop(grace);
      limiter.stop();
      watchers.failAll(stopping());
      subscribers.stop();
      await lessons.written();
    },
  };
}
