import fs from "node:fs";
import os from "node:os";
import { parseArgs } from "node:util";
import { engineNames, loadEngine } from "./engines/index.mjs";
import { canIsolate } from "./run-trial.mjs";
import { workloads } from "./workloads.mjs";

const workloadNames = workloads(false).map(({ name }) => name);

export const usage = `Usage: npm run bench -- [options]

  --engines A,B     ${engineNames.join(", ")} (default: all)
  --workloads A,B   names, or families such as fan-out (default: all)
  --rounds N        default: 3, or 1 with --fsyncs or --smoke
  --json FILE       where to write every figure (default: bench/results.json)
  --data DIR        where the engines keep their data; it must be on a disk (default: the temporary folder)
  --fsyncs          count fsyncs with strace instead of timing
  --shared-network  do not give each trial a network of its own
  --smoke           tiny sizes, to see that everything works

Workloads: ${workloadNames.join(", ")}`;

/** The value of `statfs` for Linux's tmpfs, on which an fsync does nothing. */
const tmpfs = 0x01021994;

/** Undefined for --help. Throws an error that says what to change. */
export async function readOptions(args) {
  const [string, boolean] = [{ type: "string" }, { type: "boolean" }];
  const options = { engines: string, workloads: string, rounds: string, json: string, data: string };
  const { values } = parseArgs({
    args,
    options: { ...options, fsyncs: boolean, smoke: boolean, "shared-network": boolean, help: boolean },
  });
  if (values.help) return undefined;
  const { fsyncs = false, smoke = false, data = os.tmpdir(), json = new URL("results.json", import.meta.url) } = values;

  const rounds = Number(values.rounds ?? (fsyncs || smoke ? 1 : 3));
  if (!Number.isInteger(rounds) || rounds < 1) throw new Error("--rounds takes a whole number from 1");
  if (!smoke && fs.statfsSync(data).type === tmpfs) {
    throw new Error("the data would be in memory, where an fsync costs nothing; give --data a folder on a disk");
  }

  const isolated = !values["shared-network"] && canIsolate();
  const engines = [];
  for (const name of choose("engine", values.engines, engineNames)) {
    const engine = await loadEngine(name);
    if (parseInt(process.versions.node) < engine.node?.least) {
      const cure = `run the benchmark on Node ${engine.node.least} or later, or measure Regraft alone with --engines regraft`;
      throw new Error(`${engine.node.why}, and this is Node ${process.versions.node}: ${cure}`);
    }
    if (engine.callsOut && !isolated && !values["shared-network"]) {
      const cure = "leave it out with --engines, or allow that with --shared-network";
      throw new Error(`${engine.callsOut}, and \`unshare --net\` is not available to stop it: ${cure}`);
    }
    engines.push({ ...engine, name });
  }
  const chosen = choose("workload", values.workloads, workloadNames);
  return {
    engines,
    workloads: workloads(smoke).filter(({ name }) => chosen.includes(name)),
    rounds,
    fsyncs,
    smoke,
    isolated,
    data,
    json,
  };
}

function choose(what, list, known) {
  const chosen = (list?.split(",") ?? known).flatMap((word) => {
    const matches = known.includes(word.trim())
      ? [word.trim()]
      : known.filter((name) => name.startsWith(`${word.trim()}-`));
    if (matches.length === 0) throw new Error(`there is no ${what} "${word}"; choose from ${known.join(", ")}`);
    return matches;
  });
  return [...new Set(chosen)];
}
