// One workload on one engine, in a process of its own, so that no trial warms or burdens the next.
import assert from "node:assert/strict";
import fs from "node:fs";
import path from "node:path";
import { loadEngine } from "./engines/index.mjs";
import { expected } from "./work.mjs";
import { workloads } from "./workloads.mjs";

const { engine: engineName, workload: workloadName, dir, smoke } = JSON.parse(process.argv[2]);
const engine = await loadEngine(engineName);
const workload = workloads(smoke).find(({ name }) => name === workloadName);
const now = () => performance.timeOrigin + performance.now();

let session;
let runs = 0;
let span;

const trial = {
  engine,
  /** Adds a JSON file to the project folder. */
  write: (name, value) => fs.writeFileSync(path.join(dir, name), JSON.stringify(value)),
  start: async () => (session = await engine.start(dir, workload.shapes)),
  stop: () => session.stop(),
  /** Runs a shape on an input that no other run has, and checks its result. */
  async run(shape) {
    const input = runs++;
    assert.equal(await session.run(shape, input), expected(shape, input));
  },
  /** Marks the part of a trial in which fsyncs are counted. */
  async measured(task) {
    const [from, before] = [now(), runs];
    const result = await task();
    span = { from, to: now(), runs: runs - before };
    return result;
  },
};

engine.prepare?.(dir, workload.shapes);
const figures = await workload.measure(trial);
await trial.stop();
process.stdout.write(`${JSON.stringify({ figures, span })}\n`, () => process.exit());
