import { expect, it } from "vitest";
import type { Store } from "../../../src/store/store.ts";
import { next, origin, standing, start } from "../changes.ts";

const ended = (id, status, createdAt, updatedAt) =>
  start(id, { origin: origin({ createdAt }), standing: { ...standing(status), updatedAt } });

export function upkeepCases(store: () => Store): void {
  it("finds runs by when they ended, and removes only those that have not changed since", async () => {
    await store().commit([
      ended("a", "failed", 2, 5),
      ended("b", "failed", 1, 9),
      ended("late", "failed", 1, 10),
      ended("other", "completed", 1, 2),
    ]);
    expect(await store().endedBefore("failed", 10, 1)).toEqual([{ runId: "b", seq: 1 }]);
    const found = await store().endedBefore("failed", 10, 5);
    expect(found).toHaveLength(2);
    await store().commit([next("b", 1, { standing: standing("running") })]);
    expect(await store().deleteRuns(found)).toEqual(["a"]);
    expect(await store().census()).toMatchObject({ runs: { queued: 0, running: 1, waiting: 0, paused: 0 } });
  });

  it("gives back the room of removed runs, a little at a time", async () => {
    await store().commit([start("a", { chunk: new Uint8Array(5e6) })]);
    await store().deleteRuns([{ runId: "a", seq: 1 }]);
    expect(await store().shrink()).toBe(true);
    for (let calls = 0; calls < 20; calls++) await store().shrink();
    expect(await store().shrink()).toBe(false);
    expect((await store().census()).bytes).toBeLessThan(500_000);
  });
}
