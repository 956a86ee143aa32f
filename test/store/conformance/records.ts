import { expect, it } from "vitest";
import type { Store } from "../../../src/store/store.ts";
import { next, start } from "../changes.ts";

export function recordCases(store: () => Store): void {
  it("writes and removes a record only at its version", async () => {
    const put = (version: number, text?: string) => store().putRecord({ kind: "token", key: "ci", version, text });
    expect([await put(1, "x"), await put(0, "one"), await put(0, "x"), await put(1, "")]).toEqual([
      false,
      true,
      false,
      true,
    ]);
    expect(await store().records("token")).toEqual([{ key: "ci", version: 2, text: "" }]);
    expect([await put(1), await put(2), await put(0)]).toEqual([false, true, true]);
    expect(await store().records("token")).toEqual([]);
  });

  it("lists a kind's records by key, taking a prefix literally", async () => {
    for (const key of ["b", "a/2", "a/\u{10ffff}z", "a/1", "a0", "A/1", "a%"]) {
      await store().putRecord({ kind: "lesson", key, version: 0, text: "{}" });
    }
    await store().putRecord({ kind: "token", key: "a/3", version: 0, text: "{}" });
    const keys = async (prefix?: string) => (await store().records("lesson", prefix)).map(({ key }) => key);
    expect(await keys("a/")).toEqual(["a/1", "a/2", "a/\u{10ffff}z"]);
    expect(await keys("a%")).toEqual(["a%"]);
    expect(await keys()).toHaveLength(7);
  });

  it("holds a posted command until a commit consumes it, and never takes its id again", async () => {
    await store().commit([start("a"), start("b")]);
    for (const id of ["z", "y", "x"]) await store().post("a", { id, text: `do ${id}` });
    await store().post("a", { id: "z", text: "changed" });
    await store().commit([next("a", 7, { consumed: ["z"] })]);
    await store().commit([next("a", 1, { consumed: ["y"] })]);
    await store().post("a", { id: "y", text: "again" });
    expect(await store().inbox("a")).toEqual([
      { id: "z", text: "do z" },
      { id: "x", text: "do x" },
    ]);
    expect(await store().inbox("b")).toEqual([]);
  });
}
