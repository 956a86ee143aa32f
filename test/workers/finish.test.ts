import { expect, test } from "vitest";
import { world } from "../engine/world.ts";

/** A run whose one call a worker has, on a store that can be made to fail. */
async function called() {
  const w = await world({ steps: [{ id: "a", tool: "far" }] });
  const { workers } = w.runtime.catalog;
  const name = { token: "t", name: "w" };
  const terms = { tools: [{ name: "far", description: "" }], capacity: 1, lease: 20_000, messageBytes: 10_000 };
  const messages = await workers.join({ ...name, ...terms, callIds: [], groups: [] }, new AbortController().signal);
  const runId = await w.start();
  for await (const message of messages.iterator({ destroyOnReturn: false }))
    if (message.case === "call")
      return { w, runId, finish: () => workers.finish(name, message.value.id, { output: 1 }) };
  throw new Error("no call came");
}

test("a result is accepted only once it is on disk", async () => {
  const { w, runId, finish } = await called();
  const order: string[] = [];
  const { commit } = w.disk;
  w.disk.commit = (changes) => commit(changes).finally(() => order.push("committed"));
  order.push(`accepted ${await finish()}`);
  expect(order).toEqual(["committed", "accepted true"]);
  expect(await w.status(runId)).toBe("completed");
});

test("a result that cannot be written is not accepted, nor lost", async () => {
  const { w, runId, finish } = await called();
  w.down = true;
  await expect(finish()).rejects.toMatchObject({ code: "unavailable" });
  w.down = false;
  await w.pass(1000);
  expect(await w.status(runId)).toBe("completed");
});

test("a result that comes just after a cancellation is not accepted", async () => {
  const { w, runId, finish } = await called();
  let accepted: Promise<boolean> | undefined;
  w.trouble = () => void (accepted ??= finish());
  await w.engine.cancel(runId, "", { name: "admin", groups: [], scopes: ["admin"] });
  expect(await accepted).toBe(false);
});
