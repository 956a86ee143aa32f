import { expect, test } from "vitest";
import { owner } from "../../src/model/actor.ts";
import { work, world } from "./world.ts";

const named = (fields = {}, hold = true) => work("a", fields, { name: "{{.input}}", hold });
const placements = {
  workflow: (limit, hold?) => ({ limit, steps: [named({}, hold)] }),
  step: (limit, hold?) => ({ steps: [named({ limit }, hold)] }),
};
const startAll = async (w, ...names) => {
  const ids: string[] = [];
  for (const name of names) ids.push(await w.start(name));
  return ids;
};

for (const [owned, limited] of Object.entries(placements)) {
  test(`a ${owned}'s keys are counted apart, and each is served in order`, async () => {
    const w = await world(limited({ key: "{{ input.startsWith('x') }}", concurrency: 2 }));
    await startAll(w, "x1", "x2", "x3", "x4", "y1");
    expect(w.calls).toEqual(["x1", "x2", "y1"]);
    await w.finish("x2");
    expect(w.calls.slice(3)).toEqual(["x3"]);
  });

  test(`a flood under one of a ${owned}'s keys takes none of another's rate`, async () => {
    const w = await world(limited({ key: "{{ input.startsWith('x') }}", rate: "1/s" }, false));
    await startAll(w, ...Array.from({ length: 50 }, (_, index) => `x${index}`), "y0", "y1");
    await w.pass(1000);
    expect(w.calls.toSorted()).toEqual(["x0", "x1", "y0", "y1"]);
  });

  test(`cancelling frees a ${owned}'s place, held or awaited`, async () => {
    const w = await world(limited({ concurrency: 1 }));
    const [first, second] = await startAll(w, "1", "2", "3");
    await w.engine.cancel(second, "", owner);
    await w.engine.cancel(first, "", owner);
    await w.settle();
    await w.finish("3");
    expect([w.calls, await w.disk.permits()]).toEqual([["1", "3"], []]);
  });

  test(`a ${owned}'s holders and queue survive a restart, and the queue stays on disk`, async () => {
    const w = await world(limited({ concurrency: 1 }));
    await startAll(w, "1", "2", "3");
    await w.restart();
    expect([w.calls, w.engine.residentRuns()]).toEqual([["1", "1"], 1]);
    for (const name of ["1", "2", "3"]) await w.finish(name);
    expect([w.calls, await w.disk.permits()]).toEqual([["1", "1", "2", "3"], []]);
  });

  test(`a ${owned}'s rate holds across a restart`, async () => {
    const w = await world(limited({ rate: "2/h" }, false));
    await startAll(w, "1", "2");
    await w.restart();
    await startAll(w, "3", "4", "5");
    await w.pass(3_599_999);
    expect(w.calls).toEqual(["1", "2"]);
    await w.pass(1);
    expect(w.calls).toEqual(["1", "2", "3", "4"]);
  });

  test(`a paused run does not take a ${owned}'s place until it is resumed`, async () => {
    const w = await world(limited({ concurrency: 1 }));
    const [, paused] = await startAll(w, "1", "2", "3");
    await w.engine.pause(paused, owner);
    await w.finish("1");
    await w.engine.resume(paused, {}, owner);
    await w.settle();
    expect(w.calls).toEqual(["1", "3"]);
    await w.finish("3");
    expect(w.calls).toEqual(["1", "3", "2"]);
  });

  test(`a ${owned}'s place reaches a run that could not be loaded at the time`, async () => {
    const w = await world(limited({ rate: "1/m" }, false));
    await startAll(w, "1", "2");
    await w.pass(2000, 2);
    expect(w.engine.residentRuns()).toBe(0);
    w.down = true;
    await w.pass(60_000);
    w.down = false;
    await w.pass(1000);
    expect(w.calls).toEqual(["1", "2"]);
  });
}

test("a run with many items takes turns with the others", async () => {
  const step = work("a", { for_each: "{{.input}}", limit: { concurrency: 1 } }, { name: "{{.item}}", hold: true });
  const w = await world({ steps: [step] });
  await startAll(w, ["a1", "a2", "a3", "a4"], ["b1"]);
  for (let turn = 0; turn < 4; turn++) await w.finish(w.calls.at(-1));
  expect(w.calls).toEqual(["a1", "a2", "b1", "a3", "a4"]);
});

test("a run's many items under a full key do not hold up its item under another", async () => {
  const fields = { for_each: "{{.input}}", limit: { key: "{{.item}}", concurrency: 1 } };
  const w = await world({ max_parallel: 2, steps: [work("a", fields, { name: "{{.item}}", hold: true })] });
  await w.start([...Array.from({ length: 3000 }, () => "x"), "y"]);
  expect(w.calls).toEqual(["x", "y"]);
});

test("a run without a free slot does not save places up and then outrun the rate", async () => {
  const step = work(
    "a",
    { for_each: "{{.input}}", limit: { rate: "1/m" } },
    { name: "{{.item}}", hold: "{{ index == 0 }}" },
  );
  const w = await world({ max_parallel: 1, steps: [step] });
  await w.start(["0", "1", "2", "3", "4", "5"]);
  await w.pass(60_000, 5);
  await w.finish("0");
  expect(w.calls).toEqual(["0", "1", "2"]);
});

test("items with a key each cost the store in proportion to their number", async () => {
  const w = await world({
    steps: [work("a", { for_each: "{{.input}}", limit: { key: "{{.item}}", concurrency: 1 } })],
  });
  let most = 0;
  w.trouble = ([change]) => void (most = Math.max(most, change.permits?.length ?? 0));
  const run = await w.engine.wait(await w.start(Array.from({ length: 1000 }, (_, n) => n % 700)));
  expect([run.status, w.calls.length, await w.disk.permits()]).toEqual(["completed", 1000, []]);
  expect(most).toBeLessThanOrEqual(110);
});

test("items that stand in line go on after a pause and after a restart", async () => {
  const step = work("a", { for_each: "{{.input}}", limit: { concurrency: 1 } }, { name: "{{.item}}", hold: true });
  const w = await world({ steps: [step] });
  const id = await w.start(["1", "2", "3", "4"]);
  await w.engine.pause(id, owner);
  await w.finish("1");
  await w.engine.resume(id, {}, owner);
  await w.settle();
  await w.restart();
  for (const name of ["2", "3", "4"]) await w.finish(name);
  expect([await w.status(id), w.calls]).toEqual(["completed", ["1", "2", "2", "3", "4"]]);
});

test("each retry counts against a rate, and back-off holds no place", async () => {
  const retry_policy = { max_attempts: 3, initial_delay: "0ms" };
  const w = await world(
    { steps: [named({ retry_policy, limit: { rate: "2/m", concurrency: 1 } }, false)] },
    { bad: () => Promise.reject(new Error("no")) },
  );
  await w.start("bad");
  await w.pass(1000);
  expect(w.calls).toHaveLength(2);
  await w.pass(59_000);
  expect(w.calls).toHaveLength(3);
});

test("a run that waits for an approval keeps its place, also out of memory", async () => {
  const w = await world({ limit: { concurrency: 1 }, steps: [named({ interrupt: { message: "go?" } }, false)] });
  const [first, second] = await startAll(w, "1", "2");
  await w.restart();
  expect([await w.status(first), await w.status(second)]).toEqual(["waiting", "queued"]);
  const [{ id }] = await w.engine.interrupts({ limit: 9 });
  await w.engine.answer(id, { approved: true }, owner);
  await w.settle();
  expect([await w.status(first), await w.status(second)]).toEqual(["completed", "waiting"]);
});
