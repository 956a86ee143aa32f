import type { Counter } from "prom-client";
import { installedVersion } from "../../model/installation.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Instruments } from "./instruments.ts";

function setTotal(counter: Counter, total: number): void {
  counter.reset();
  counter.inc(total);
}

/** The figures that are read for each scrape, and so cost nothing between two. The result reads them. */
export function prepareReadings(make: Instruments): (runtime: Runtime) => Promise<void> {
  const runs = make.gauge("regraft_runs", "Unfinished runs in the store.", "status");
  const resident = make.gauge("regraft_resident_runs", "Runs in memory.");
  const interrupts = make.gauge("regraft_open_interrupts", "Approvals and questions that wait for an answer.");
  const permits = make.gauge("regraft_awaited_permits", "Places that runs wait for under limits across runs.");
  const size = make.gauge("regraft_store_size_bytes", "The size of the store, without its log.");
  const up = make.gauge("regraft_store_up", "1 if the store could be read for this scrape, and otherwise 0.");
  const cpu = make.counter("process_cpu_seconds_total", "User and system time of the daemon's own process.");
  const memory = make.gauge("process_resident_memory_bytes", "Resident memory of the daemon's own process.");
  const heap = make.gauge("nodejs_heap_size_used_bytes", "JavaScript heap in use on the main thread.");
  const busy = make.counter("nodejs_eventloop_active_seconds_total", "Time for which the main thread was busy.");
  make.gauge("process_start_time_seconds", "When the process started, since 1970.").set(performance.timeOrigin / 1000);
  make.gauge("regraft_build_info", "Always 1.", "version").set({ version: installedVersion() }, 1);

  return async ({ store, engine }) => {
    // The other figures matter most when the store is in trouble.
    const census = await store.census().catch(() => undefined);
    up.set(census ? 1 : 0);
    if (census) {
      for (const [status, count] of Object.entries(census.runs)) runs.set({ status }, count);
      interrupts.set(census.openInterrupts);
      permits.set(census.awaitedPermits);
      size.set(census.bytes);
    }
    resident.set(engine.residentRuns());
    const { user, system } = process.cpuUsage();
    const { rss, heapUsed } = process.memoryUsage();
    setTotal(cpu, (user + system) / 1e6);
    setTotal(busy, performance.eventLoopUtilization().active / 1000);
    memory.set(rss);
    heap.set(heapUsed);
  };
}
