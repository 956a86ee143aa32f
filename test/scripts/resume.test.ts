import { expect, test } from "vitest";
import { scripted } from "./scripted.ts";

test("a resume repeats a failed call that its function was cancelled before it heard of", async () => {
  const r = await scripted((ctx) => ctx.tool("probe", { name: "a", hold: true, fails: 1 }));
  const id = await r.start();
  await r.started("a");
  await r.engine.pause(id);
  r.release("a");
  await r.event(id, "step.failed");
  await r.engine.cancel(id);
  await r.engine.wait(id);
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).output).toBe("a");
});
