// What only Regraft is measured on.
import assert from "node:assert/strict";
import { setTimeout as sleep } from "node:timers/promises";
import { peakMemory } from "./processes.mjs";
import { median, timed, timings } from "./stats.mjs";
import { chain, expected, forEach, held, nameOf, parked } from "./work.mjs";

const small = chain(3);

/** Starts again on a folder that has been used, which needs no bundling. */
const restart = {
  shapes: [small],
  async measure(trial) {
    const firstResult = () => trial.start().then(() => trial.run(small));
    await firstResult();
    await trial.stop();
    return { ms: await trial.measured(() => timed(firstResult)) };
  },
};

/** Changes the middle of a chain whose first step is executing, one operation for each call. */
function mutation(size, count) {
  const middle = `s${Math.floor(size / 2)}`;
  const add = (id) => ({ case: "addNode", value: { id, tool: "step", depends_on: [middle] } });
  const replace = (n) => ({ case: "replaceNode", value: { id: `s${1 + (n % (size - 1))}`, with: { tool: "step" } } });
  return {
    shapes: [held(size)],
    async measure(trial) {
      const client = (await trial.start()).client();
      const { run } = await client.runs.startRun({ workflow: nameOf(held(size)) });
      let version = run.graphVersion;
      const mutate = async (kind) => {
        const reply = await client.graphs.mutateGraph({ runId: run.id, operations: [{ kind }] });
        assert.equal(reply.version, ++version);
      };
      const round = async (prefix, from) => ({
        "ms to add": median(await timings(count, (n) => mutate(add(`${prefix}${n}`)))),
        "ms to replace": median(await timings(count, (n) => mutate(replace(from + n)))),
      });
      await round("warm", 0);
      return trial.measured(() => round("added", Math.floor(size / 2)));
    },
  };
}

/** One large `for_each`, with a small run started 10 ms after the last small one has ended, throughout. */
function manyItems(size, warmSize) {
  return {
    shapes: [forEach(size), forEach(warmSize), small],
    async measure(trial) {
      const { pid } = await trial.start();
      await timings(5, () => trial.run(forEach(warmSize)).then(() => trial.run(small)));
      const large = { ended: false };
      const delays = [];
      const probe = async () => {
        for (; !large.ended; await sleep(10)) delays.push(await timed(() => trial.run(small)));
      };
      const run = () => timed(() => trial.run(forEach(size))).finally(() => (large.ended = true));
      const [ms] = await trial.measured(() => Promise.all([run(), probe()]));
      const memory = process.platform === "linux" ? { "MiB at peak": peakMemory(pid) } : {};
      return { ms, ...memory, "ms for the slowest small run": Math.max(...delays) };
    },
  };
}

/** From the signal that wakes a script after kill -9 to its result. */
function replay(size) {
  return {
    shapes: [parked(size), small],
    async measure(trial) {
      const before = (await trial.start()).client();
      const { run } = await before.runs.startRun({ workflow: nameOf(parked(size)), inputJson: "0" });
      await before.runs.waitRun({ runId: run.id, orAttention: true });
      await trial.stop();

      const { runs } = (await trial.start()).client();
      // This starts the plugin's process and the connection, which are no part of a replay.
      await runs.startRun({ workflow: nameOf(small), inputJson: "0", wait: true });
      const wake = async () => {
        await runs.signalRun({ runId: run.id, name: "go" });
        const { output, error } = (await runs.waitRun({ runId: run.id })).run;
        const result = JSON.stringify([expected(parked(size), 0), small.size]);
        assert.equal(output?.kind.value, result, error?.message);
      };
      return { ms: await trial.measured(() => timed(wake)) };
    },
  };
}

export const regraftWorkloads = (scale) => [
  { name: "restart", ...restart },
  { name: "mutation-100", ...mutation(scale(100), scale(200)) },
  { name: "mutation-100000", ...mutation(scale(100_000), scale(200)) },
  { name: "items-100000", ...manyItems(scale(100_000), scale(1000)) },
  { name: "replay-1000", ...replay(scale(1000)) },
  { name: "replay-10000", ...replay(scale(10_000)) },
];
