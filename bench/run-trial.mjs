import { spawn, spawnSync } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import path from "node:path";
import { text } from "node:stream/consumers";
import { fileURLToPath } from "node:url";

const trialFile = fileURLToPath(new URL("trial.mjs", import.meta.url));
const longestTrial = 600_000;

/** Settings in the caller's environment would make an engine other than the one that is described. */
const environment = {
  ...Object.fromEntries(
    Object.entries(process.env).filter(([name]) => !/^(REGRAFT|RESTATE|LANG(CHAIN|SMITH))_/.test(name)),
  ),
  DO_NOT_TRACK: "1",
  SCARF_ANALYTICS: "false",
  LANGSMITH_TRACING: "false",
};

/** Runs the command that follows in a network of its own, which has only loopback. Linux only. */
const isolation = [
  "unshare",
  "--net",
  "--map-root-user",
  "sh",
  "-c",
  'PATH=$PATH:/sbin ip link set lo up && exec "$@"',
  "sh",
];

export const canIsolate = () => spawnSync(isolation[0], [...isolation.slice(1), "true"]).status === 0;

/** Runs a trial on a new folder under `data`, and gives its figures, or with `fsyncs` its counts of those. */
export async function runTrial({ engine, workload, smoke, fsyncs, isolated, data, signal }) {
  const scratch = fs.mkdtempSync(path.join(data, "regraft-bench-"));
  const [dir, log] = [path.join(scratch, "project"), path.join(scratch, "strace.log")];
  fs.mkdirSync(dir);
  const strace = ["strace", "-f", "--seccomp-bpf", "-qq", "-ttt", "-e", "trace=fsync,fdatasync", "-o", log];
  const trial = [process.execPath, trialFile, JSON.stringify({ engine, workload, dir, smoke })];
  const [command, ...args] = [...(isolated ? isolation : []), ...(fsyncs ? strace : []), ...trial];

  // The trial leads a process group, so that its servers end with it however it ends.
  const child = spawn(command, args, { detached: true, env: environment, stdio: ["ignore", "pipe", "inherit"] });
  const output = text(child.stdout);
  try {
    const [code] = await once(child, "exit", { signal: AbortSignal.any([signal, AbortSignal.timeout(longestTrial)]) });
    if (code !== 0) throw new Error("the trial failed; its error is above");
    const { figures, span } = JSON.parse((await output).trim().split("\n").at(-1));
    return fsyncs ? countFsyncs(log, span) : figures;
  } finally {
    endGroup(child.pid);
    fs.rmSync(scratch, { recursive: true, force: true, maxRetries: 5 });
  }
}

function endGroup(pid) {
  try {
    if (pid) process.kill(-pid, "SIGKILL");
  } catch (error) {
    if (error.code !== "ESRCH") throw error;
  }
}

function countFsyncs(log, { from, to, runs }) {
  const times = [...fs.readFileSync(log, "utf8").matchAll(/(\d+\.\d+) f(?:data)?sync\(/g)].map(
    ([, time]) => time * 1000,
  );
  const count = times.filter((time) => time >= from && time <= to).length;
  if (count === 0) throw new Error("nothing was synced to disk");
  return runs > 0 ? { "fsyncs/run": count / runs } : { fsyncs: count };
}
