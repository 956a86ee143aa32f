import { Heap } from "heap-js";
import type { Job } from "./job.ts";

/** The jobs that wait for a worker, each tool's in the order in which they came. */
export interface Backlog {
  add(job: Job): void;
  /** Whether it was waiting. */
  remove(job: Job): boolean;
  find(idempotencyKey: string): Job | undefined;
  /** The first job of each tool, oldest first. */
  heads(): Job[];
  all(): Job[];
}

interface Place {
  readonly number: number;
  readonly key: string;
}

export function createBacklog(): Backlog {
  const waiting = new Map<string, Place & { readonly job: Job }>();
  /** A place stays in its line when its job is removed, until it comes to the front. */
  const lines = new Map<string, Heap<Place>>();
  const byAge = (a: Place, b: Place): number => a.number - b.number;
  let last = 0;

  function headOf([tool, line]: [string, Heap<Place>]): (Place & { readonly job: Job })[] {
    for (let place = line.peek(); place; place = line.peek()) {
      const entry = waiting.get(place.key);
      if (entry?.number === place.number) return [entry];
      line.pop();
    }
    lines.delete(tool);
    return [];
  }

  return {
    add(job) {
      const { tool, idempotencyKey: key } = job.call;
      const line = lines.get(tool) ?? new Heap(byAge);
      lines.set(tool, line);
      line.push({ number: ++last, key });
      waiting.set(key, { number: last, key, job });
    },
    remove: (job) => waiting.get(job.call.idempotencyKey)?.job === job && waiting.delete(job.call.idempotencyKey),
    find: (key) => waiting.get(key)?.job,
    heads: () =>
      [...lines]
        .flatMap(headOf)
        .toSorted(byAge)
        .map(({ job }) => job),
    all: () => Array.from(waiting.values(), ({ job }) => job),
  };
}
