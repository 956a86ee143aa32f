import fc from "fast-check";
import { expect, it } from "vitest";
import type { InterruptFilter, RunFilter } from "../../../src/model/views.ts";
import type { Store } from "../../../src/store/store.ts";
import { next, origin, standing, start } from "../changes.ts";

export function listCases(store: () => Store): void {
  const listed = async (filter: RunFilter) => (await store().listRuns(filter)).map(({ id }) => id);

  it("lists the runs that pass every filter, newest first, page by page", async () => {
    const status = fc.constantFrom("running", "completed", "completed", "failed");
    const workflow = fc.constantFrom("build", "build", "deploy");
    const labels = fc.record(
      { env: fc.constantFrom("prod", "dev"), team: fc.constantFrom("a", "b", "c") },
      { requiredKeys: [], noNullPrototype: true },
    );
    const runs = fc
      .sample(fc.record({ status, workflow, labels }), { seed: 1, numRuns: 200 })
      .map((run, index) => ({ ...run, id: `r${1000 + index}`, createdAt: Math.floor(index / 4) }));
    const first = ({ id, workflow, labels, createdAt }: (typeof runs)[number]) =>
      start(id, { origin: origin({ workflow, labels, createdAt }) });
    await store().commit(runs.toReversed().map(first));
    await store().commit(runs.map((run) => next(run.id, 1, { standing: standing(run.status) })));

    const time = fc.integer({ min: 0, max: 52 });
    const statuses = fc.array(status, { minLength: 1, maxLength: 3 });
    const filters = fc.record(
      { workflow, statuses, labels, createdAfter: time, createdBefore: time, limit: fc.integer({ min: 1, max: 40 }) },
      { requiredKeys: ["limit"] },
    );
    const matchesModel = fc.asyncProperty(filters, async (filter) => {
      const expected = runs
        .filter((run) => run.workflow === (filter.workflow ?? run.workflow))
        .filter((run) => filter.statuses?.includes(run.status) ?? true)
        .filter((run) =>
          Object.entries(filter.labels ?? {}).every(([key, value]) => Reflect.get(run.labels, key) === value),
        )
        .filter((run) => run.createdAt >= (filter.createdAfter ?? -1) && run.createdAt < (filter.createdBefore ?? 99))
        .map((run) => run.id)
        .toReversed();
      for (let at = 0; at <= expected.length; at += filter.limit) {
        expect(await listed({ ...filter, after: expected[at - 1] })).toEqual(expected.slice(at, at + filter.limit));
      }
    });
    await fc.assert(matchesModel, { seed: 2, numRuns: 150 });
  });

  it("goes on after a run that has been deleted", async () => {
    await store().commit(["a", "b", "c", "d"].map((id, index) => start(id, { origin: origin({ createdAt: index }) })));
    await store().deleteRuns([{ runId: "c", seq: 1 }]);
    expect(await listed({ after: "c", limit: 9 })).toEqual(["b", "a"]);
    await store().deleteRuns([{ runId: "a", seq: 1 }]);
    expect(await listed({ after: "a", limit: 9 })).toEqual([]);
  });

  it("gives due runs by time and then id, and follows their changes", async () => {
    const wakes = Object.entries({ d: 5, c: 5, b: 0, a: 7, never: null, later: 8 });
    await store().commit(wakes.map(([id, at]) => start(id, { standing: standing("waiting", at) })));
    const page = await store().due(7, 2);
    expect(page).toEqual([
      { runId: "b", wakeAt: 0 },
      { runId: "c", wakeAt: 5 },
    ]);
    expect((await store().due(7, 9, page[1])).map(({ runId }) => runId)).toEqual(["d", "a"]);
    await store().commit([
      next("b", 1, { standing: standing("completed") }),
      next("c", 1),
      next("a", 1, { standing: standing("running", 0) }),
    ]);
    expect((await store().due(Infinity, 9)).map(({ runId }) => runId)).toEqual(["a", "c", "d", "later"]);
  });

  it("lists interrupts oldest first, and the settled ones only on request", async () => {
    const row = (id: string, createdAt: number, open = true) => ({
      id,
      runId: id.at(0)!,
      open,
      createdAt,
      body: `{"open":${open}}`,
    });
    const ids = async (filter: Partial<InterruptFilter>) =>
      (await store().listInterrupts({ limit: 9, ...filter })).map(({ id }) => id);
    await store().commit([
      start("a", { interrupts: [row("a1", 3), row("a2", 2)] }),
      start("b", { interrupts: [row("b1", 1), row("b2", 2)] }),
    ]);
    await store().commit([next("a", 1, { interrupts: [row("a2", 2, false)] })]);
    expect(await ids({})).toEqual(["b1", "b2", "a1"]);
    expect(await ids({ includeSettled: true, limit: 3 })).toEqual(["b1", "a2", "b2"]);
    expect(await ids({ after: "a2" })).toEqual(["b2", "a1"]);
    expect(await ids({ runId: "a" })).toEqual(["a1"]);
    expect(await store().listInterrupts({ runId: "a", includeSettled: true, limit: 1 })).toEqual([row("a2", 2, false)]);
    await expect(ids({ after: "absent" })).rejects.toMatchObject({ code: "invalid_request" });
  });

  it("replaces a run's permits when they are given, and lists all by age", async () => {
    const permit = (node: number, since: number, held = false) => ({ key: "db", node, held, since, limit: "{}" });
    await store().commit([
      start("a", { permits: [permit(1, 3), permit(2, 1, true)] }),
      start("b", { permits: [permit(1, 2)] }),
    ]);
    expect((await store().permits()).map(({ runId, node }) => runId + node)).toEqual(["a2", "b1", "a1"]);
    await store().commit([next("a", 1, { permits: [permit(1, 3, true)] }), next("b", 1)]);
    expect(await store().permits()).toEqual([
      { ...permit(1, 2), runId: "b" },
      { ...permit(1, 3, true), runId: "a" },
    ]);
    await store().commit([next("a", 2, { permits: [] })]);
    expect(await store().permits()).toHaveLength(1);
  });
}
