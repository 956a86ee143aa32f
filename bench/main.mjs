// npm run bench. The method is in docs/benchmarks.md.
import fs from "node:fs";
import os from "node:os";
import { readOptions, usage } from "./options.mjs";
import { compare, summarise, table } from "./report.mjs";
import { runTrial } from "./run-trial.mjs";

const options = await readOptions(process.argv.slice(2)).catch((error) => {
  console.error(error.message);
  process.exit(2);
});
if (!options) {
  console.log(usage);
  process.exit();
}
const { engines, workloads, rounds, smoke, fsyncs, isolated, data } = options;

const interrupted = new AbortController();
for (const signal of ["SIGINT", "SIGTERM", "SIGHUP"]) process.on(signal, () => interrupted.abort());

const samples = [];
const failures = [];
for (let round = 1; round <= rounds; round++) {
  for (const { name: workload, only } of workloads) {
    const able = engines.map(({ name }) => name).filter((name) => only?.includes(name) ?? true);
    // Another engine goes first in each round.
    for (const engine of able.map((_, turn) => able[(turn + round - 1) % able.length])) {
      if (interrupted.signal.aborted) break;
      const title = `round ${round} of ${rounds}, ${workload}, ${engine}:`;
      try {
        const figures = await runTrial({ engine, workload, smoke, fsyncs, isolated, data, signal: interrupted.signal });
        samples.push({ workload, engine, figures });
        console.error(title, ...Object.entries(figures).map(([unit, value]) => `${value.toFixed(2)} ${unit}`));
      } catch (error) {
        failures.push(`${title} ${error.cause?.message ?? error.message}`);
        console.error(failures.at(-1));
      }
    }
  }
}

const versionAt = (folder) =>
  JSON.parse(fs.readFileSync(new URL(`${folder}/package.json`, import.meta.url), "utf8")).version;
const packages = engines.flatMap((engine) => engine.packages).map((name) => [name, versionAt(`node_modules/${name}`)]);
const versions = { node: process.versions.node, regraft: versionAt(".."), ...Object.fromEntries(packages) };
const machine = `${os.availableParallelism()} × ${os.cpus()[0]?.model}, ${Math.round(os.totalmem() / 2 ** 30)} GiB, ${os.type()}`;
const peers = engines.filter(({ peer }) => peer).map(({ name }) => name);
const rows = compare(summarise(samples), workloads, peers);

const results = { date: new Date().toISOString(), machine, versions, smoke, rounds, rows, failures };
fs.writeFileSync(options.json, `${JSON.stringify(results, null, 2)}\n`);
console.log(
  `\n${table(
    rows,
    engines.map(({ name }) => name),
  )}\n`,
);
console.log(
  `Median (range) of ${rounds} on ${machine}; ${Object.entries(versions)
    .map((pair) => pair.join(" "))
    .join(", ")}`,
);
if (smoke) console.log("These were tiny sizes: the figures mean nothing.");
for (const failure of failures) console.log(`FAILED ${failure}`);
process.exitCode = failures.length > 0 ? 1 : 0;
