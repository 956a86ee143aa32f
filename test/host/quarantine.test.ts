import { expect, test } from "vitest";
import { inert } from "../../src/host/call-table.ts";
import { createQuarantine } from "../../src/host/quarantine.ts";
import { observe } from "./hosted.ts";

test("suspects take turns, and give up their place when they end, are aborted or wait for a call", () => {
  const quarantine = createQuarantine(2);
  const started = new Map();
  const [a, b, , d] = [0, 1, 2, 3, 4, 5, 6].map((name) =>
    observe((listener) => quarantine(listener, (heard) => (started.set(name, heard), inert))),
  );
  expect([...started.keys()]).toEqual([0, 1]);
  started.get(0).ended({ kind: "completed", output: "1" });
  a.call.abort("it has left already");
  expect([a.outcomes.length, [...started.keys()]]).toEqual([1, [0, 1, 2]]);
  d.call.abort("it never starts");
  b.call.abort("timeout");
  started.get(2).said([{ type: "idle", delivered: 0 }]);
  expect([...started.keys()]).toEqual([0, 1, 2, 4, 5]);
});
