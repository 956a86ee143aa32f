import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { createInterface } from "node:readline";

/** Starts a server. `line(pattern)` gives its first line of output that matches, and rejects if it ends first. */
export function startProcess(command, args, options = {}) {
  const child = spawn(command, args, { ...options, stdio: ["ignore", "pipe", "inherit"] });
  const exited = once(child, "exit");
  const lines = createInterface({ input: child.stdout });
  const ended = exited.then(([code, signal]) => {
    throw new Error(`${[command, ...args].join(" ")} ended with ${code ?? signal}`);
  });
  ended.catch(() => {});
  return {
    pid: child.pid,
    ended,
    line: (pattern) =>
      Promise.race([ended, new Promise((resolve) => lines.on("line", (line) => pattern.test(line) && resolve(line)))]),
    async kill() {
      child.kill("SIGKILL");
      await exited;
    },
  };
}

/** The peak resident memory of a process and of each of its living descendants, added up, in MiB. Linux only. */
export function peakMemory(pid) {
  const read = (file) => fs.readFileSync(`/proc/${pid}/${file}`, "utf8");
  const own = Number(/VmHWM:\s*(\d+)/.exec(read("status"))?.[1] ?? 0) / 1024;
  const children = fs
    .readdirSync(`/proc/${pid}/task`)
    .flatMap((task) => read(`task/${task}/children`).match(/\d+/g) ?? []);
  return children.reduce((total, child) => total + peakMemory(child), own);
}
