import { expect, onTestFinished } from "vitest";
import { createEngine, createManualClock, openSqliteStore } from "../../src/runtime/index.ts";

/**
 * The real engine on a real store, with a clock that the test moves and a `probe` tool that it controls.
 * A probe's input is `{ name, value?, fails?, hold? }`: it fails its first `fails` calls, waits for `release(name)`
 * if `hold` is set, and returns `value` or else its name.
 */
export async function rig(workflows, options: any = {}) {
  const clock = createManualClock();
  const store = await openSqliteStore(":memory:");
  const calls: any[] = [];
  const holds = new Map();
  const holdOf = (name) => {
    if (!holds.has(name)) {
      const hold: any = {};
      hold.promise = new Promise((resolve) => (hold.resolve = resolve));
      holds.set(name, hold);
    }
    return holds.get(name);
  };
  let onCall = () => {};

  const probePlugin = {
    name: "probe",
    tools: {
      probe: {
        async run(input, ctx) {
          const call = { name: input.name, input, key: ctx.idempotencyKey, signal: ctx.signal, lessons: ctx.lessons };
          calls.push(call);
          onCall();
          if (input.hold) {
            await new Promise((resolve, reject) => {
              ctx.signal.addEventListener("abort", () => reject(ctx.signal.reason));
              holdOf(input.name).promise.then(resolve);
            });
          }
          if (calls.filter(({ name }) => name === input.name).length <= (input.fails ?? 0))
            throw new Error(`${input.name} failed`);
          return "value" in input ? input.value : input.name;
        },
      },
    },
  };

  const open = (list, more = {}) =>
    createEngine({
      clock,
      store,
      ...options,
      ...more,
      workflows: [list].flat().map((each) => ("steps" in each || "nodes" in each ? { id: "w", ...each } : each)),
      plugins: [probePlugin, ...(options.plugins ?? [])],
    });

  const self = {
    clock,
    store,
    calls,
    engine: await open(workflows),
    /** The names of the probe's calls so far. */
    called: () => calls.map(({ name }) => name),
    /** Resolves once the probe has been called `count` times under a name. */
    async started(name, count = 1) {
      while (calls.filter((call) => call.name === name).length < count) {
        const earlier = onCall;
        await new Promise<void>((resolve) => {
          onCall = () => {
            earlier();
            resolve();
          };
        });
      }
    },
    release: (name) => holdOf(name).resolve(),
    /** Resolves with the `count`th event of a type, of one step if that is given. */
    async event(runId, type, stepId?, count = 1) {
      let seen = 0;
      for await (const event of self.engine.events(runId, { types: [type] })) {
        if ((stepId === undefined || event.stepId === stepId) && ++seen === count) return event as any;
      }
      throw new Error(`the run ended without ${type} ${stepId ?? ""}`);
    },
    async history(runId, types?) {
      const events: any[] = [];
      for await (const event of self.engine.events(runId, { types, historyOnly: true })) events.push(event);
      return events;
    },
    /** Stops the engine with its attempts cut off, and starts another on the same store, perhaps with other workflows. */
    async restart(newer = workflows, more = {}) {
      await self.engine.close();
      self.engine = await open(newer, more);
    },
    /** Runs `w` to its end, and checks that its journal reads back as the same run. */
    async run(input?, more?) {
      const run = await self.engine.run("w", input, more);
      expect(await self.engine.get(run.id)).toEqual(run);
      return run;
    },
    start: async (input?, more?) => (await self.engine.start("w", input, more)).id,
    /** The open interrupts of a run, once it can do nothing else. */
    async asked(runId) {
      await self.engine.wait(runId, { orAttention: true });
      return self.engine.interrupts(runId);
    },
  };
  onTestFinished(async () => {
    await self.engine.close();
    await store.close();
  });
  return self;
}

/** A step that calls the probe under its own id. */
export const probe = (id, fields = {}, input = {}) => ({ id, tool: "probe", input: { name: id, ...input }, ...fields });

/** A run's steps as `{ path: "skipped:rejected" }`. */
export const states = (run) =>
  Object.fromEntries(
    run.steps.map((step) => [step.path, step.skipReason ? `skipped:${step.skipReason}` : step.status]),
  );
