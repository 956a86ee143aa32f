import { expect, it } from "vitest";
import type { Store } from "../../../src/store/store.ts";
import { bytes, next, start, text } from "../changes.ts";

export function journalCases(store: () => Store): void {
  const fed = async (cursor: string) => (await store().feed(cursor)).map(({ chunk }) => text(chunk));

  it("reads a journal from the chunk that holds the next event", async () => {
    await store().commit([start("a", { count: 3 }), start("b")]);
    await store().commit([next("b", 1), next("a", 3, { count: 2 })]);
    const from = async (seq: number) =>
      (await store().journal("a", seq)).map((found) => [found.seq, text(found.chunk)]);
    expect(await from(0)).toEqual([
      [0, "a@0"],
      [3, "a@3"],
    ]);
    expect(await from(2)).toEqual(await from(0));
    expect(await from(3)).toEqual([[3, "a@3"]]);
    expect(await from(5)).toEqual([]);
  });

  it("pages a journal and the feed by size, and gives a chunk larger than a page whole", async () => {
    const sizes = [400_000, 400_000, 400_000, 3_000_000, 10, 400_000];
    for (const [seq, size] of sizes.entries()) {
      const chunk = new Uint8Array(size).fill(seq);
      await store().commit([seq === 0 ? start("a", { chunk }) : next("a", seq, { chunk })]);
    }
    const fromJournal = [];
    for (let page; (page = await store().journal("a", fromJournal.length)).length > 0; fromJournal.push(...page)) {
      expect(page.length).toBeLessThan(4);
    }
    const fromFeed: Awaited<ReturnType<Store["feed"]>> = [];
    for (let page; (page = await store().feed(fromFeed.at(-1)?.cursor ?? "")).length > 0; fromFeed.push(...page)) {
      expect(page.length).toBeLessThan(4);
    }
    for (const found of [fromJournal, fromFeed]) {
      expect(found.map(({ chunk }) => [chunk.length, chunk.at(-1)])).toEqual(sizes.map((size, seq) => [size, seq]));
    }
  });

  it("feeds chunks and announcements in commit order", async () => {
    const empty = await store().feedEnd();
    await store().commit([start("b"), start("a")]);
    await store().announce(Buffer.from("news"));
    await store().commit([next("b", 1)]);
    const all = await store().feed("");
    expect(all.map(({ runId, seq }) => `${runId}:${seq}`)).toEqual(["b:0", "a:0", ":0", "b:1"]);
    expect(await store().feed(empty)).toEqual(all);
    expect(await fed(all.at(1)!.cursor)).toEqual(["news", "b@1"]);
    expect(await fed(await store().feedEnd())).toEqual([]);
  });

  it("keeps cursors valid, and never reuses one, when runs are deleted", async () => {
    await store().commit([start("a"), start("b"), start("c")]);
    const cursors = (await store().feed("")).map(({ cursor }) => cursor);
    for (const id of ["c", "a", "b"]) await store().deleteRuns([{ runId: id, seq: 1 }]);
    expect(await fed("")).toEqual([]);
    cursors.push(await store().feedEnd());
    await store().commit([start("d")]);
    await store().announce(bytes("news"));
    for (const cursor of cursors) expect(await fed(cursor)).toEqual(["d@0", "news"]);
  });

  it.each(["nonsense", "-1", "1.5", " 1", "1\n"])("refuses the cursor %j", async (cursor) => {
    await expect(store().feed(cursor)).rejects.toMatchObject({ code: "invalid_request" });
  });
}
