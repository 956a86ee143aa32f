import fc from "fast-check";
import { expect, test } from "vitest";
import { rig } from "./rig.ts";

/** A run in which each step executes until it is told to end. Every version of a step has a name of its own. */
type Model = Map<string, { name: string; after: string[]; status: string }>;

const leadsTo = (model: Model, from, to) => from === to || model.get(to)!.after.some((id) => leadsTo(model, from, id));

function addEdge(model: Model, from, to) {
  if (model.get(to)!.after.includes(from)) return "duplicate_edge";
  if (leadsTo(model, to, from)) return "cycle";
  if (model.get(to)!.status !== "pending") return "step_started";
  return void model.get(to)!.after.push(from);
}

/** Changes the model, or gives the code of the refusal. */
function edit(model: Model, { kind, a, b, name }) {
  const step = model.get(a);
  if (kind === "add_node") {
    if (step) return "duplicate_id";
    model.set(a, { name, after: [], status: "pending" });
    return model.has(b) ? addEdge(model, b, a) : "unknown_dependency";
  }
  if (!step || (kind.endsWith("edge") && !model.has(b))) return "unknown_node";
  if (kind === "add_edge") return addEdge(model, b, a);
  if (kind === "remove_edge") {
    if (!step.after.includes(b)) return "unknown_edge";
    return step.status === "pending" ? void step.after.splice(step.after.indexOf(b), 1) : "step_started";
  }
  if (step.status === "completed") return "step_started";
  if (kind === "replace_node") return void Object.assign(step, { name, status: "pending" });
  return [...model.values()].some(({ after }) => after.includes(a)) ? "has_dependents" : void model.delete(a);
}

const held = (name) => ({ tool: "probe", input: { name, hold: true } });
const operationOf = ({ kind, a, b, name }) => ({
  [kind]: {
    add_node: { id: a, depends_on: b, ...held(name) },
    remove_node: { id: a },
    replace_node: { id: a, with: held(name) },
    add_edge: { from: b, to: a },
    remove_edge: { from: b, to: a },
  }[kind],
});

const even = <T>(...choices: T[]) => fc.noBias(fc.constantFrom(...choices));
const id = even("a", "b", "c", "d", "e", "f", "g");
const kind = even("add_node", "remove_node", "replace_node", "add_edge", "add_edge", "remove_edge");
const actions = fc.array(
  fc.record({
    action: even("mutate", "mutate", "mutate", "mutate", "mutate", "mutate", "end", "restart"),
    edits: fc.array(fc.record({ kind, a: id, b: id }), { minLength: 1, maxLength: 2 }),
    pick: fc.nat(),
  }),
  { minLength: 30, maxLength: 30 },
);
const first = { a: [], b: ["a"], c: ["a"], d: ["b", "c"], e: ["d"] };

test("random mutations of an executing run agree with a simple model", { timeout: 60_000 }, async () => {
  const outcomes = new Set<string>();
  const property = fc.asyncProperty(actions, async (script) => {
    let model: Model = new Map(
      Object.entries(first).map(([name, after]) => [name, { name, after: [...after], status: "pending" }]),
    );
    const steps = Object.entries(first).map(([name, after]) => ({ id: name, depends_on: after, ...held(name) }));
    const r = await rig({ max_parallel: 100, steps: [{ id: "anchor", ...held("anchor") }, ...steps] });
    const runId = await r.start();
    const expected = ["anchor"];
    const executing = () => [...model].filter(([, { status }]) => status === "running");
    let version = 1;
    let names = 0;

    async function compare() {
      for (const step of model.values()) {
        if (step.status !== "pending" || step.after.some((from) => model.get(from)!.status !== "completed")) continue;
        step.status = "running";
        expected.push(step.name);
      }
      for (const name of new Set(expected)) await r.started(name, expected.filter((each) => each === name).length);
      expect(r.called().map(String).toSorted()).toEqual(expected.toSorted());
      const graph = await r.engine.graph(runId);
      const seen = graph.nodes.slice(1).map((node) => [node.id, [node.status, node.dependsOn.map(({ step }) => step)]]);
      expect(Object.fromEntries(seen)).toEqual(
        Object.fromEntries([...model].map(([key, { status, after }]) => [key, [status, after]])),
      );
      expect(graph.version).toBe(version);
    }

    async function end([, step]) {
      const done = (await r.history(runId, ["step.completed"])).length;
      r.release(step.name);
      await r.event(runId, "step.completed", undefined, done + 1);
      step.status = "completed";
    }

    async function mutate(edits) {
      const draft = structuredClone(model);
      const refusal = edits.reduce((code, each) => code ?? edit(draft, each), undefined);
      const before = refusal && [await r.engine.get(runId), await r.history(runId)];
      const code = await r.engine.mutate(runId, edits.map(operationOf)).then(
        () => undefined,
        (error) => error.code,
      );
      expect(code).toBe(refusal);
      for (const outcome of refusal ? [refusal] : edits.map((each) => each.kind)) outcomes.add(outcome);
      if (refusal) return expect([await r.engine.get(runId), await r.history(runId)]).toEqual(before);
      model = draft;
      version++;
    }

    await compare();
    for (const { action, edits, pick } of script) {
      const running = executing();
      if (action === "mutate") await mutate(edits.map((each) => ({ ...each, name: `v${++names}` })));
      else if (action === "end" && running.length > 0) await end(running[pick % running.length]!);
      else if (action === "restart") {
        await r.restart();
        expected.push("anchor", ...running.map(([, { name }]) => name));
      }
      await compare();
    }
    for (let [next] = executing(); next; [next] = executing()) {
      await end(next);
      await compare();
    }
    r.release("anchor");
    const run = await r.engine.wait(runId);
    const results = run.steps.filter((step) => step.status === "completed").map((step) => step.output);
    expect(run.status).toBe("completed");
    expect(new Set(results)).toEqual(new Set(["anchor", ...[...model.values()].map(({ name }) => name)]));
    expect(results).toHaveLength(model.size + 1);
    expect(await r.engine.get(runId)).toEqual(run);
  });
  await fc.assert(property, { seed: 3, numRuns: 30, endOnFailure: true });
  // The five operations, and the eight refusals that the model knows.
  expect(outcomes.size).toBe(13);
});
