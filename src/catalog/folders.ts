import path from "node:path";
import type { Clock } from "../model/clock.ts";
import type { FileState, LoadFile } from "./load-file.ts";
import { hasErrors, problemIn } from "./problems.ts";
import { type Candidate, isModule, scanProject } from "./scan.ts";
import { createSlots } from "./slots.ts";
import { isUnchanged, stampOf } from "./stamps.ts";

export type Files = ReadonlyMap<string, FileState>;

/** Loads the changed files of a project, each by itself, so that a slow one delays no other. */
export interface Folders {
  /**
   * The files as they are now; `known` itself if nothing differs. A file that is slow to load keeps its known state, and
   * a later look has its new one. With `retry`, broken modules whose time has come are tried again. One look at a time.
   */
  look(known: Files, retry: boolean): Promise<Files>;
  /** Resolves when each load under way has ended or is overdue. Undefined if there is none to wait for. */
  pending(): Promise<unknown> | undefined;
  close(): void;
}

/** How long a look waits for its loads, so that files which changed together take effect together. */
export const gatherTime = 1000;
/** After this a load is reported as slow, and nothing waits for it. */
export const patience = 10_000;
/** A module can fail for a cause outside its files. The wait before the next try doubles, from and to these. */
export const retryDelay = { first: 15_000, most: 600_000 };
/** Each module's load starts a process. */
const loadsAtOnce = 4;

interface Load {
  readonly stamp: string;
  /** Resolves when there is an `outcome`. Nothing waits for another try at a broken file that has not changed. */
  readonly waited: Promise<void> | undefined;
  outcome?: FileState | "overdue";
}

export function createFolders(options: { root: string; load: LoadFile; clock: Clock; onLate(): void }): Folders {
  const { root, clock } = options;
  const loads = new Map<string, Load>();
  const retries = new Map<string, { at: number; delay: number }>();
  const modules = createSlots(loadsAtOnce);
  const documents = createSlots(loadsAtOnce * 8);
  const closing = new Set<() => void>();
  let gathering = false;
  let closed = false;

  /** True if `work` ended in time. */
  function within(time: number, work: Promise<unknown>): Promise<boolean> {
    return new Promise((resolve) => {
      const end = (inTime = false): void => {
        cancel();
        closing.delete(end);
        resolve(inTime);
      };
      const cancel = clock.at(clock.now() + time, () => end());
      closing.add(end);
      void work.then(() => end(true));
    });
  }

  function start(candidate: Candidate, stamp: string, previous: FileState | undefined, changed: boolean): void {
    const settle = (outcome: FileState | "overdue"): void => {
      load.outcome = outcome;
      if (!gathering && !closed) options.onLate();
    };
    const waited = (isModule(candidate.file) ? modules : documents)(async () => {
      if (closed) return;
      const inTime = await within(patience, options.load(candidate, previous).then(settle));
      if (!inTime && changed) settle("overdue");
    });
    const load: Load = { stamp, waited: changed ? waited : undefined };
    loads.set(candidate.file, load);
  }

  function startIfChanged(candidate: Candidate, state: FileState | undefined, retry: boolean): void {
    const load = loads.get(candidate.file);
    const due = retry && (retries.get(candidate.file)?.at ?? Infinity) <= clock.now();
    const changed = !state || !isUnchanged(state.stamps);
    if (!changed && !due) return;
    const stamp = stampOf(path.join(root, candidate.file));
    if (load?.stamp !== stamp || (changed && !load.waited)) start(candidate, stamp, state, changed);
  }

  function collect({ kind, file, refusal }: Candidate, state: FileState | undefined): FileState | undefined {
    const outcome = loads.get(file)?.outcome;
    if (typeof outcome === "object") {
      loads.delete(file);
      const delay = Math.min((retries.get(file)?.delay ?? retryDelay.first / 2) * 2, retryDelay.most);
      if (isModule(file) && hasErrors(outcome.problems)) retries.set(file, { at: clock.now() + delay, delay });
      else retries.delete(file);
      return outcome;
    }
    if (!refusal && !outcome) return state;
    const slow = `still loading after ${patience / 1000} s`;
    const problem = refusal ?? problemIn(file, slow, "move slow work out of the top level of the file", true);
    if (state?.problems[0]?.message === problem.message) return state;
    return { kind, file, stamps: [], content: state?.content, profile: state?.profile, problems: [problem] };
  }

  function pending(): Promise<unknown> | undefined {
    const waiting = [...loads.values()].flatMap(({ outcome, waited }) => (outcome === "overdue" ? [] : (waited ?? [])));
    return waiting.length > 0 ? Promise.all(waiting) : undefined;
  }

  async function look(known: Files, retry: boolean): Promise<Files> {
    const candidates = scanProject(root);
    const loadable = new Map(candidates.filter(({ refusal }) => !refusal).map((found) => [found.file, found]));
    for (const table of [loads, retries]) for (const file of table.keys()) if (!loadable.has(file)) table.delete(file);
    for (const found of loadable.values()) startIfChanged(found, known.get(found.file), retry);

    const work = pending();
    gathering = true;
    if (work) await within(gatherTime, work);
    gathering = false;

    const files = new Map<string, FileState>();
    for (const found of candidates) {
      const state = collect(found, known.get(found.file));
      if (state) files.set(found.file, state);
      if (!found.refusal) continue;
      for (const [file, below] of known) if (file.startsWith(`${found.file}/`)) files.set(file, below);
    }
    return files.size === known.size && [...files].every(([file, state]) => known.get(file) === state) ? known : files;
  }

  return {
    look,
    pending,
    close() {
      closed = true;
      for (const end of closing) end();
    },
  };
}
