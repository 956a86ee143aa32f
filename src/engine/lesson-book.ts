import { isSameLesson, mergeLesson } from "../kernel/lessons.ts";
import type { Memory } from "../kernel/protocol.ts";
import type { Lesson } from "../model/calls.ts";
import type { Clock } from "../model/clock.ts";
import type { Logger } from "../model/logger.ts";
import type { KeptLesson } from "../model/views.ts";
import type { Store } from "../store/store.ts";

/** The lessons that `memory: workflow` keeps: a short ranked list for each step, in the store and in memory. */
export interface LessonBook {
  recall(memory: Memory): readonly Lesson[];
  remember(memory: Memory, lesson: Lesson): void;
  list(workflow?: string): Promise<KeptLesson[]>;
  forget(workflow: string, stepId?: string): Promise<number>;
  /** Resolves once all that was remembered has been written. */
  written(): Promise<void>;
}

const kind = "lessons";
const keyOf = ({ workflow, stepId }: Memory): string => `${workflow}/${stepId}`;

export async function openLessonBook(store: Store, clock: Clock, logger: Logger): Promise<LessonBook> {
  const pages = new Map<string, readonly KeptLesson[]>();
  for (const { key, text } of await store.records(kind)) pages.set(key, JSON.parse(text));
  const unsaved = new Set<string>();
  let writing: Promise<void> = Promise.resolve();

  async function write(key: string): Promise<void> {
    if (!unsaved.delete(key)) return;
    const version = (await store.records(kind, key)).find((record) => record.key === key)?.version ?? 0;
    const page = pages.get(key);
    if (page || version > 0) await store.putRecord({ kind, key, version, ...(page && { text: JSON.stringify(page) }) });
  }

  function save(key: string): Promise<void> {
    unsaved.add(key);
    const saved = writing.then(() => write(key));
    writing = saved.catch((error: unknown) => logger.warn({ err: error, key }, "lessons could not be saved"));
    return saved;
  }

  const recall = (memory: Memory): Lesson[] => pages.get(keyOf(memory))?.map((kept) => kept.lesson) ?? [];
  const keysOf = (workflow = ""): string[] =>
    [...pages.keys()].filter((key) => !workflow || key.startsWith(`${workflow}/`)).toSorted();

  return {
    recall,
    remember(memory, lesson) {
      const before = pages.get(keyOf(memory)) ?? [];
      const seenAt = (merged: Lesson): number =>
        (!isSameLesson(merged, lesson) && before.find((kept) => kept.lesson === merged)?.seenAt) || clock.now();
      const page = mergeLesson(recall(memory), lesson).map((merged) => ({
        workflow: memory.workflow,
        lesson: merged,
        seenAt: seenAt(merged),
      }));
      pages.set(keyOf(memory), page);
      save(keyOf(memory)).catch(() => {});
    },
    async list(workflow) {
      const kept = keysOf(workflow).flatMap((key) => pages.get(key) ?? []);
      await writing;
      return kept;
    },
    async forget(workflow, stepId) {
      const keys = keysOf(workflow).filter((key) => !stepId || key === keyOf({ workflow, stepId }));
      const count = keys.reduce((sum, key) => sum + (pages.get(key)?.length ?? 0), 0);
      for (const key of keys) pages.delete(key);
      await Promise.all(keys.map(save));
      return count;
    },
    written: () => writing,
  };
}
