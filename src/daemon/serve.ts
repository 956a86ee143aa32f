import os from "node:os";
import { formatDuration } from "../model/duration.ts";
import { messageOf } from "../model/errors.ts";
import { installedVersion } from "../model/installation.ts";
import { type Flags, loadConfig, stopMargin } from "./config.ts";
import { type Daemon, startDaemon } from "./daemon.ts";
import { watchData } from "./data-watch.ts";
import { restrainHeap } from "./heap.ts";
import { createLogger } from "./log.ts";
import { keysNeedingRestart } from "./reload.ts";
import { connectSupervisor } from "./systemd.ts";

/** Runs the daemon in this process, and resolves once SIGTERM or SIGINT has stopped it. A second signal exits at once. */
export async function serve(flags: Flags): Promise<void> {
  const started = loadConfig(flags, process.env);
  const logger = await createLogger(started.logLevel);
  const supervisor = connectSupervisor(process.env, logger);
  let config = started;

  let stop: ((signal: NodeJS.Signals) => void) | undefined;
  const stopping = new Promise<NodeJS.Signals>((resolve) => (stop = resolve));
  const isStopping = (): boolean => stop === undefined;
  const onStop = (signal: NodeJS.Signals): void => {
    if (stop) stop(signal);
    else {
      logger.warn({ signal }, "exiting at once; the attempts that were executing run again after a restart");
      process.exit(128 + os.constants.signals[signal]);
    }
    stop = undefined;
  };

  /** Gives what `systemctl status` should add about it. */
  function reconfigure(daemon: Daemon): string {
    try {
      const next = loadConfig(flags, process.env);
      daemon.reload(next);
      config = next;
    } catch (error) {
      logger.error({}, `the reload was refused, and the old configuration stays: ${messageOf(error)}`);
      return `; the last reload was refused: ${messageOf(error)}`;
    }
    logger.level = config.logLevel;
    const keys = keysNeedingRestart(started, config);
    if (keys.length === 0) return "";
    const message = `a restart is needed to change ${keys.join(", ")}`;
    logger.warn({}, message);
    return `; ${message}`;
  }

  const serving = ({ grpc, http }: Daemon, remark = ""): Promise<void> =>
    supervisor.notify("READY=1", `STATUS=Serving gRPC on ${grpc} and HTTP on ${http}${remark}`);

  async function reload(daemon: Daemon): Promise<Daemon> {
    if (isStopping()) return daemon;
    void supervisor.notify("RELOADING=1", `MONOTONIC_USEC=${process.hrtime.bigint() / 1000n}`);
    const before = config;
    const remark = reconfigure(daemon);
    await daemon.rescan().then(
      () => logger.info({}, config === before ? "rescanned" : "reloaded"),
      (error: unknown) => logger.error({ err: error }, "the rescan failed"),
    );
    if (!isStopping()) await serving(daemon, remark);
    return daemon;
  }

  // Reloads go one at a time, and one that is asked for during the start waits for it.
  let allowReloads: ((daemon: Daemon) => void) | undefined;
  let reloads = new Promise<Daemon>((resolve) => (allowReloads = resolve));
  const onHangUp = (): void => void (reloads = reloads.then(reload));

  const releaseHeap = restrainHeap();
  process.on("SIGTERM", onStop).on("SIGINT", onStop).on("SIGHUP", onHangUp);
  try {
    const daemon = await startDaemon(config, logger);
    const { grpc, http, socket } = daemon;
    const data = watchData(config.dir);
    logger.info({ grpc, http, socket, tls: config.tls !== undefined, version: installedVersion() }, "ready");
    void serving(daemon);
    allowReloads?.(daemon);
    // After a loss there is no orderly stop: closing the socket would remove the one that a successor has made.
    const signal = await Promise.race([stopping, data.lost]).finally(() => data.close());
    const grace = formatDuration(config.stopGrace);
    logger.info({ signal, grace }, "stopping");
    // The unit's own timeout was worked out from `stop_grace` as it was when the unit was written.
    const timeout = `EXTEND_TIMEOUT_USEC=${Math.ceil(config.stopGrace + stopMargin) * 1000}`;
    void supervisor.notify("STOPPING=1", timeout, `STATUS=Giving executing attempts ${grace} to end`);
    await daemon.stop();
    logger.info({}, "stopped");
  } finally {
    releaseHeap();
    await supervisor.close();
    process.off("SIGTERM", onStop).off("SIGINT", onStop).off("SIGHUP", onHangUp);
  }
}
