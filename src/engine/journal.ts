import type { Entry } from "../gen/regraft/journal/v1/journal_pb.ts";
import type { Event } from "../gen/regraft/v1/event_pb.ts";
import { createRun, fold } from "../kernel/fold/fold.ts";
import type { Run } from "../kernel/state/run.ts";
import type { Store } from "../store/store.ts";
import { decodeChunk, inlineValues } from "./codec.ts";
import type { Definitions } from "./definitions.ts";
import { unknownRun } from "./refusals.ts";

interface Sources {
  readonly store: Store;
  readonly definitions: Definitions;
}

/** Sees a page of a journal, once that is folded into the run. */
type PageReader = (entries: Entry[], run: Run) => void;

export function ownEventCount(entries: readonly Entry[]): number {
  return entries.reduce((count, entry) => count + (entry.inherited ? 0 : entry.events.length), 0);
}

/** A run's whole journal, a page at a time. Large payloads are references. */
export async function* readJournal(store: Store, runId: string): AsyncGenerator<Entry[]> {
  for (let seq = 0; ;) {
    const entries = (await store.journal(runId, seq)).flatMap(({ chunk }) => decodeChunk(chunk));
    if (entries.length === 0) return;
    seq += ownEventCount(entries);
    yield entries;
  }
}

function definitionIn({ payload }: Event): string {
  const names =
    payload.case === "workflowStarted" || payload.case === "scopeOpened" || payload.case === "graphUpgraded";
  return names ? payload.value.definition : "";
}

/** Folds a journal into a run with the given id. `each` sees every page, with its values in place. */
export async function foldJournal(
  { store, definitions }: Sources,
  source: string,
  as: { readonly id: string; readonly each?: PageReader } = { id: source },
): Promise<Run> {
  let run: Run | undefined;
  const texts = new Map<string, string>();
  for await (const entries of readJournal(store, source)) {
    const events = entries.flatMap((entry) => entry.events);
    await inlineValues(store, events, texts);
    await definitions.fetch(new Set(events.map(definitionIn).filter(Boolean)));
    for (const entry of entries) {
      for (const event of entry.events) {
        if (event.payload.case === "workflowStarted")
          run ??= createRun(as.id, event.payload.value, entry.at, definitions.library);
        if (run) fold(run, event, entry.at);
      }
    }
    if (run) as.each?.(entries, run);
  }
  // A journal that was deleted between two pages looks like a shorter one, which a fork would keep for good.
  if (!run || (as.id !== source && !(await store.run(source)))) throw unknownRun(source);
  return run;
}

/** Notes that the rows which are derived from a run are up to date. */
export function markStored({ extras }: Run): void {
  extras?.changedInterrupts.clear();
  if (extras) extras.permitsChanged = false;
}

/** Takes a run over, so that no earlier commit of it can still arrive, and then reads it. */
export async function claimRun(
  sources: Sources,
  runId: string,
  each?: PageReader,
): Promise<{ run: Run; epoch: number }> {
  const claim = await sources.store.claim(runId);
  if (!claim) throw unknownRun(runId);
  const run = await foldJournal(sources, runId, { id: runId, each });
  markStored(run);
  return { run, epoch: claim.epoch };
}
