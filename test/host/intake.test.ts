import { setImmediate as turn } from "node:timers/promises";
import { expect, test } from "vitest";
import { createIntake } from "../../src/host/process/intake.ts";

/** An intake that has been sent 1,000 calls of one run. */
function flooded() {
  const seen: string[] = [];
  const intake = createIntake(({ type, id }) => seen.push(`${type} ${id}`));
  const call = (id, runId) => intake.take({ type: "call", id, request: { runId } } as any);
  for (let id = 1; id <= 1000; id++) call(id, "large");
  const drain = async () => {
    for (let turns = 0; turns < 100; turns++) await turn();
  };
  return { seen, intake, call, drain };
}

test("another run's call does not wait for a thousand that came before it", async () => {
  const { seen, call, drain } = flooded();
  call(2000, "small");
  await drain();
  expect(seen.indexOf("call 2000")).toBeLessThan(40);
  expect(seen.filter((each) => each !== "call 2000")).toEqual(Array.from({ length: 1000 }, (_, n) => `call ${n + 1}`));
});

test("what is sent to a waiting call follows its start, and one that is aborted never starts", async () => {
  const { seen, intake, drain } = flooded();
  intake.take({ type: "deliver", id: 900 } as any);
  intake.take({ type: "abort", id: 901, reason: "" });
  await drain();
  expect(seen.filter((each) => / 90[012]$/.test(each))).toEqual(["abort 901", "call 900", "deliver 900", "call 902"]);
});
