import { createExecutor, type Executor } from "../executor/executor.ts";
import type { Command, Report } from "../protocol.ts";
import { createProcessGroups } from "./groups.ts";
import { loadModule } from "./load.ts";
import { catchStrays } from "./strays.ts";
import type { ThreadTask } from "./threads.ts";

const trace = catchStrays();
let executor: Executor | undefined;
/** A thread has one call at a time. */
let listen: (report: Report) => void = () => {};

/** Runs one call, and resolves with its last report. */
export default async function runTask({ assignment, command, port, queued }: ThreadTask): Promise<Report> {
  if (queued) port.postMessage({ type: "queue", id: command.id } satisfies Report);
  const ready = (executor ??= createExecutor(await loadModule(assignment), {
    ...assignment,
    groups: createProcessGroups(),
    trace,
    report: (report) => listen(report),
  }));
  return new Promise((resolve) => {
    listen = (report) => (report.type === "ended" ? resolve(report) : port.postMessage(report));
    port.on("message", (next: Command) => ready.handle(next));
    ready.handle(command);
  });
}
