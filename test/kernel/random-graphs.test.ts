import fc from "fast-check";
import { expect, test, vi } from "vitest";
import { rig, states } from "./rig.ts";

const rarely = fc.nat(5).map((n) => n === 5);
const stepSpec = fc.record({
  edges: fc.array(fc.record({ back: fc.nat(3), when: fc.constantFrom("", "", "", "completed", "failed") }), {
    maxLength: 3,
  }),
  runIf: fc.constantFrom("any", "any", "all", "always"),
  attempts: fc.constantFrom(1, 1, 2),
  unwanted: rarely,
  disabled: rarely,
  gated: rarely,
  tolerated: rarely,
  once: rarely,
});

/** Edges lead to earlier steps, once each. An edge's condition asks for the status of its dependency. */
const graphs = fc.array(stepSpec, { minLength: 3, maxLength: 12, size: "max" }).map((specs) =>
  specs.map((spec, index) => ({
    ...spec,
    id: `s${index}`,
    edges: [...new Map(spec.edges.filter(({ back }) => back < index).map((e) => [`s${index - e.back - 1}`, e.when]))],
  })),
);

const fileOf = (step) => ({
  id: step.id,
  tool: "parked",
  depends_on: step.edges.map(([from, when]) => (when ? { step: from, when: `status.${from} == "${when}"` } : from)),
  run_if: step.runIf,
  when: String(!step.unwanted),
  disabled: step.disabled,
  continue_on_error: step.tolerated,
  at_most_once: step.once,
  timeout: "none",
  retry_policy: { max_attempts: step.attempts, initial_delay: "1s" },
  ...(step.gated && { interrupt: { message: "?" } }),
});

/** The rules of docs/workflows.md, with nothing from the kernel. `asking` and `resting` are both seen as `waiting`. */
function createModel(steps, onFailure) {
  const state = Object.fromEntries(steps.map(({ id }) => [id, "pending"]));
  const failures = Object.fromEntries(steps.map(({ id }) => [id, 0]));
  const byId = Object.fromEntries(steps.map((step) => [step.id, step]));
  const isOver = (id) => !["pending", "running", "asking", "resting"].includes(state[id]);
  let [ending, failed, cancels] = ["", false, 0];

  function edge([from, when]) {
    const passes =
      ["completed", "skipped:disabled"].includes(state[from]) || (state[from] === "failed" && byId[from].tolerated);
    if (passes) return !when || when === state[from] ? "live" : "dead";
    return state[from] === "skipped:not_taken" ? "dead" : "blocked";
  }
  function next(step) {
    const stops = ending && (step.runIf !== "always" || cancels > 1);
    if (state[step.id] !== "pending") return stops ? "cancelled" : state[step.id];
    if (!step.edges.every(([from]) => isOver(from))) return "pending";
    const edges = step.runIf === "always" ? [] : step.edges.map(edge);
    if (edges.includes("blocked")) return "skipped:blocked";
    if (stops) return "cancelled";
    const passes = step.runIf === "all" ? !edges.includes("dead") : edges.length === 0 || edges.includes("live");
    if (!passes || step.unwanted) return "skipped:not_taken";
    if (step.disabled) return "skipped:disabled";
    return step.gated ? "asking" : "running";
  }
  function fail(id) {
    state[id] = "failed";
    failed ||= !byId[id].tolerated;
    if (failed && onFailure === "cancel") ending ||= "failed";
  }
  const having = (wanted) => Object.keys(state).filter((id) => state[id] === wanted);
  return {
    state,
    having,
    attemptFails: (id) => (++failures[id] < byId[id].attempts ? void (state[id] = "resting") : fail(id)),
    restart: () =>
      having("running")
        .filter((id) => byId[id].once)
        .forEach(fail),
    cancel: () => void (cancels++, (ending ||= "cancelled")),
    settle() {
      for (const step of steps) if (!isOver(step.id)) state[step.id] = next(step);
      const end = Object.keys(state).every(isOver) && (ending || (failed ? "failed" : "completed"));
      const seen = Object.entries<string>(state).map(([id, value]) => [id, value.replace(/asking|resting/, "waiting")]);
      return { status: end || (having("running").length > 0 ? "running" : "waiting"), steps: Object.fromEntries(seen) };
    },
  };
}

const moves = fc.array(fc.tuple(fc.nat(19), fc.nat(99)), { maxLength: 25, size: "max" });

test("random graphs go as a model of the rules says, through failures, rejections, restarts and cancellations", async () => {
  const reached = new Set();
  const property = fc.asyncProperty(
    graphs,
    fc.constantFrom("cancel", "continue"),
    moves,
    async (steps, onFailure, plan) => {
      const parked = new Map();
      const run = (_input, { stepId, signal }) =>
        new Promise((resolve, reject) => {
          parked.set(stepId, { resolve, reject });
          signal.addEventListener("abort", () => (parked.delete(stepId), reject(signal.reason)));
        });
      const workflow = { on_failure: onFailure, max_parallel: 99, steps: steps.map(fileOf) };
      const r = await rig(workflow, { plugins: [{ name: "p", tools: { parked: { run } } }] });
      const model = createModel(steps, onFailure);
      const id = await r.start();

      for (let turn = 0; ; turn++) {
        const expected = model.settle();
        const agree = async () => {
          const view = await r.engine.get(id);
          expect({ status: view.status, steps: states(view) }).toEqual(expected);
          expect(new Set(parked.keys())).toEqual(new Set(model.having("running")));
        };
        await vi.waitFor(agree, { interval: 1, timeout: 10_000 });
        for (const value of Object.values(model.state)) reached.add(value);
        if (!["running", "waiting"].includes(expected.status)) break;

        const [move, pick] = plan[turn] ?? [0, 0];
        const open = ["running", "asking", "resting"].flatMap(model.having);
        const step = open[pick % open.length];
        const well = move < 11;
        if (move === 19) {
          model.cancel();
          await r.engine.cancel(id);
        } else if (move >= 16) {
          model.restart();
          await r.restart();
        } else if (model.state[step] === "resting") {
          for (const each of model.having("resting")) model.state[each] = "running";
          await r.engine.signal(id, "timers are set once this is on disk");
          r.clock.advance(2000);
        } else if (model.state[step] === "asking") {
          model.state[step] = well ? "running" : "skipped:rejected";
          const gate = (await r.engine.interrupts(id)).find(({ stepId }) => stepId === step);
          await r.engine.answer(gate!.id, { approved: well });
        } else {
          if (well) model.state[step] = "completed";
          else model.attemptFails(step);
          parked.get(step)[well ? "resolve" : "reject"](step);
          parked.delete(step);
        }
      }
      await r.engine.close();
    },
  );
  await fc.assert(property, {
    seed: 1,
    numRuns: 50,
    endOnFailure: true,
  });
  expect(reached.size).toBe(11);
});
