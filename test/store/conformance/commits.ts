import { expect, it } from "vitest";
import type { Store } from "../../../src/store/store.ts";
import { bytes, next, origin, standing, start, text } from "../changes.ts";

export function commitCases(store: () => Store): void {
  const fenced = { reason: "fenced" };
  const baggage = (runId: string) => ({
    values: [{ hash: "h", bytes: bytes("large") }],
    interrupts: [{ id: `${runId}.1`, runId, open: true, createdAt: 1, body: "{}" }],
    permits: [{ key: "k", node: 1, held: true, since: 1, limit: "{}" }],
  });

  it("keeps a run's origin, its last standing and its count of events", async () => {
    expect((await store().commit([start("a", { count: 3 })])).size).toBe(0);
    await store().commit([next("a", 3, { standing: standing("waiting", 9) })]);
    await store().commit([next("a", 4, { count: 2 })]);
    const { wakeAt: _, ...waiting } = standing("waiting");
    expect(await store().run("a")).toEqual({ id: "a", seq: 6, ...origin(), ...waiting });
    expect(await store().run("b")).toBeUndefined();
  });

  it("changes only the rows for a change without events", async () => {
    await store().commit([start("a")]);
    await store().commit([next("a", 1, { count: 0, standing: standing("waiting") })]);
    expect(await store().run("a")).toMatchObject({ seq: 1, status: "waiting" });
    expect(await store().feed("")).toHaveLength(1);
  });

  it("keeps a grant until its time, also after its run is deleted", async () => {
    const [late, early] = [30, 20].map((until) => ({ key: "k\0", at: 10, until }));
    await store().commit([start("a", { grants: [late!, early!] })]);
    await store().deleteRuns([{ runId: "a", seq: 1 }]);
    expect(await store().grants(19)).toEqual([early, late]);
    expect(await store().grants(20)).toEqual([late]);
  });

  it("commits batches of any size", async () => {
    for (const size of [0, 1, 5, 87, 300]) {
      const ids = Array.from({ length: size }, (_, index) => `${size}-${index}`);
      const before = await store().feedEnd();
      await store().commit(ids.map((id) => start(id)));
      expect((await store().feed(before)).map(({ chunk }) => text(chunk))).toEqual(ids.map((id) => `${id}@0`));
    }
  });

  it("refuses a change at the wrong seq, without a trace, and commits the rest", async () => {
    await store().commit([start("a"), start("b"), start("c"), start("d")]);
    const end = await store().feedEnd();
    const stale = next("a", 2, { standing: standing("failed"), ...baggage("a") });
    const refused = await store().commit([stale, next("b", 1), start("c"), next("absent", 1), next("d", 1)]);
    expect(Object.fromEntries(refused)).toEqual({ 0: fenced, 2: fenced, 3: fenced });
    expect((await store().feed(end)).map(({ chunk }) => text(chunk))).toEqual(["b@1", "d@1"]);
    expect(await store().run("a")).toMatchObject({ status: "running", seq: 1 });
    expect(await store().value("h")).toBeUndefined();
    expect(await store().listInterrupts({ limit: 9 })).toEqual([]);
    expect(await store().permits()).toEqual([]);
  });

  it("fences the earlier owner of a claimed run", async () => {
    await store().commit([start("a", { count: 2 })]);
    const first = await store().claim("a");
    const second = await store().claim("a");
    expect(second?.seq).toBe(2);
    for (const epoch of [0, first!.epoch]) {
      expect((await store().commit([next("a", 2, { epoch })])).get(0)).toEqual(fenced);
    }
    expect((await store().commit([next("a", 2, { epoch: second!.epoch })])).size).toBe(0);
    expect(await store().claim("absent")).toBeUndefined();
  });

  it("lets exactly one of several simultaneous changes to a run through", async () => {
    await store().commit([start("a")]);
    const results = await Promise.all([1, 2, 3, 4].map(() => store().commit([next("a", 1)])));
    expect(results.filter((refused) => refused.size === 0)).toHaveLength(1);
  });

  it("gives a key to one run, within a commit and across commits, until that run is deleted", async () => {
    const keyed = (id: string) => start(id, { key: { name: "once", fingerprint: `print-${id}` } });
    const duplicate = { reason: "duplicate", runId: "a", fingerprint: "print-a" };
    expect([...(await store().commit([keyed("a"), keyed("b")]))]).toEqual([[1, duplicate]]);
    expect([...(await store().commit([keyed("c")]))]).toEqual([[0, duplicate]]);
    expect(await store().run("b")).toBeUndefined();
    expect(await store().keyOwner("once")).toEqual({ runId: "a", fingerprint: "print-a" });
    await store().deleteRuns([{ runId: "a", seq: 1 }]);
    expect(await store().keyOwner("once")).toBeUndefined();
    expect((await store().commit([keyed("c")])).size).toBe(0);
  });

  it("deletes a run only at the given seq, with all that is its own", async () => {
    await store().commit([start("a", { origin: origin({ labels: { env: "prod" } }), ...baggage("a") })]);
    await store().post("a", { id: "c1", text: "pause" });
    expect(await store().deleteRuns([{ runId: "a", seq: 2 }])).toEqual([]);
    expect(await store().journal("a", 0)).toHaveLength(1);
    expect(await store().deleteRuns([{ runId: "a", seq: 1 }])).toEqual(["a"]);
    expect(await store().deleteRuns([{ runId: "a", seq: 1 }])).toEqual([]);
    expect((await store().commit([next("a", 1), start("b")])).get(0)).toEqual(fenced);

    expect(await store().run("a")).toBeUndefined();
    expect(await store().journal("a", 0)).toEqual([]);
    expect(await store().journal("b", 0)).toHaveLength(1);
    expect(await store().listRuns({ labels: { env: "prod" }, limit: 9 })).toEqual([]);
    expect(await store().listInterrupts({ includeSettled: true, limit: 9 })).toEqual([]);
    expect(await store().due(9, 9)).toEqual([{ runId: "b", wakeAt: 0 }]);
    expect([await store().permits(), await store().inbox("a"), await store().value("h")]).toEqual([[], [], undefined]);
  });

  it("keeps a value while any run uses it, and for good once it is put", async () => {
    const value = (hash: string) => ({ hash, bytes: Buffer.from(hash) });
    const [shared, early, late] = [value("shared"), value("early"), value("late")];
    await store().putValue(early);
    await store().commit([start("a", { values: [shared, shared, early, late] }), start("b", { values: [shared] })]);
    await store().putValue(late);
    await store().deleteRuns([{ runId: "a", seq: 1 }]);
    expect(text(await store().value("shared"))).toBe("shared");
    await store().deleteRuns([{ runId: "b", seq: 1 }]);
    expect(await store().value("shared")).toBeUndefined();
    expect([text(await store().value("early")), text(await store().value("late"))]).toEqual(["early", "late"]);
  });

  it("keeps an empty value, and leaves the caller's bytes usable", async () => {
    const chunk = bytes("mine");
    await store().putValue({ hash: "empty", bytes: new Uint8Array() });
    await store().commit([start("a", { chunk, values: [{ hash: "h", bytes: chunk }] })]);
    expect(await store().value("empty")).toHaveLength(0);
    expect(text(chunk)).toBe("mine");
  });

  it.each(["a\0b", "a\ud800b", "\udc00", "a\u00010000", "😀'\"\\%_", "__proto__", "007"])(
    "keeps the text %j",
    async (odd) => {
      const labels = Object.fromEntries([[odd, odd]]);
      const error = { code: "tool_failed", message: odd };
      const interrupt = { id: odd, runId: odd, open: true, createdAt: 1, body: `"${odd}"` };
      const lookalikes = ["a", "a\ufffdb", "\ufffd", "a\0", "7"];
      await store().commit(lookalikes.map((id) => start(id, { key: { name: id, fingerprint: "" } })));
      const refused = await store().commit([
        start(odd, {
          origin: origin({ workflow: odd, labels }),
          standing: { ...standing("failed"), error },
          key: { name: odd, fingerprint: odd },
          interrupts: [interrupt],
        }),
      ]);
      expect([refused.size, (await store().commit([next(odd, 1)])).size]).toEqual([0, 0]);
      const [listed, ...others] = await store().listRuns({ workflow: odd, labels, limit: 9 });
      expect([listed?.id, Object.entries(listed?.labels ?? {}), listed?.error, others]).toEqual([
        odd,
        [[odd, odd]],
        error,
        [],
      ]);
      expect(await store().keyOwner(odd)).toEqual({ runId: odd, fingerprint: odd });
      expect(await store().listInterrupts({ runId: odd, limit: 9 })).toEqual([interrupt]);
      await store().putRecord({ kind: odd, key: odd, version: 0, text: odd });
      expect(await store().records(odd, odd)).toEqual([{ key: odd, version: 1, text: odd }]);
    },
  );

  it("finishes pending writes as it closes, and is unavailable afterwards", async () => {
    const pending = store().commit([start("a")]);
    await store().close();
    expect((await pending).size).toBe(0);
    await expect(store().commit([start("b")])).rejects.toMatchObject({ code: "unavailable" });
    await expect(store().listRuns({ limit: 1 })).rejects.toMatchObject({ code: "unavailable" });
  });
}
