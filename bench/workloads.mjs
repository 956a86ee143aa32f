// A workload has a `name`, the `shapes` that it runs, and `measure(trial)`, which gives its figures by their units.
// `only` lists the engines that can do it, and `versus` names the workload whose figures it is compared with.
import { agentWorkloads } from "./agent-workloads.mjs";
import { regraftWorkloads } from "./regraft-workloads.mjs";
import { median, timed, timings } from "./stats.mjs";
import { chain, fanOut, forEach, script, upTo } from "./work.mjs";

const small = chain(3);

/** Each client starts its next run when its last has ended. The runs that are under way at the end are waited for. */
function throughput(clients, seconds) {
  async function load(trial, duration) {
    const deadline = performance.now() + duration * 1000;
    let runs = 0;
    const client = async () => {
      for (; performance.now() < deadline; runs++) await trial.run(small);
    };
    const elapsed = await timed(() => Promise.all(upTo(clients).map(client)));
    return runs / (elapsed / 1000);
  }
  return {
    shapes: [small],
    async measure(trial) {
      await trial.start();
      await trial.run(small);
      await load(trial, seconds * 0.6);
      return { "runs/s": await trial.measured(() => load(trial, seconds)) };
    },
  };
}

/** The median time of `count` runs, one at a time, after `warmUps` runs of `warmShape`. */
function oneAtATime(shape, count, warmUps, warmShape = shape) {
  return {
    shapes: [shape, warmShape],
    async measure(trial) {
      await trial.start();
      await timings(warmUps, () => trial.run(warmShape));
      return { ms: median(await trial.measured(() => timings(count, () => trial.run(shape)))) };
    },
  };
}

const coldStart = {
  shapes: [small],
  async measure(trial) {
    const elapsed = await trial.measured(() => timed(() => trial.start().then(() => trial.run(small))));
    // A library is not running until its Node is, as a server is not.
    return { ms: elapsed + (trial.engine.inProcess ? performance.nodeTiming.bootstrapComplete : 0) };
  },
};

/** With `smoke`, everything is tiny: it shows that the benchmark works, and its figures mean nothing. */
export function workloads(smoke) {
  const scale = (size) => (smoke ? Math.ceil(Math.sqrt(size)) : size);
  const runs = (shape, size, count, warmUps, warmSize = size) =>
    oneAtATime(shape(scale(size)), scale(count), scale(warmUps), shape(scale(warmSize)));
  const only = ["regraft"];
  return [
    { name: "throughput-64", ...throughput(scale(64), smoke ? 0.2 : 5) },
    { name: "throughput-256", ...throughput(scale(256), smoke ? 0.2 : 5) },
    { name: "latency", ...oneAtATime(small, scale(1000), scale(1000)) },
    { name: "chain-100", ...runs(chain, 100, 11, 20) },
    { name: "chain-1000", ...runs(chain, 1000, 3, 2) },
    { name: "script-1000", only, versus: "chain-1000", ...runs(script, 1000, 3, 2) },
    { name: "fan-out-1000", ...runs(fanOut, 1000, 5, 3) },
    { name: "for-each-1000", only, versus: "fan-out-1000", ...runs(forEach, 1000, 5, 3) },
    { name: "fan-out-10000", ...runs(fanOut, 10_000, 1, 5, 1000) },
    { name: "for-each-10000", only, versus: "fan-out-10000", ...runs(forEach, 10_000, 1, 5, 1000) },
    { name: "cold-start", ...coldStart },
    ...[...regraftWorkloads(scale), ...agentWorkloads(scale)].map((workload) => ({ ...workload, only })),
  ];
}
