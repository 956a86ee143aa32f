import os from "node:os";
import { formatDuration } from "../model/duration.ts";
import { installedVersion } from "../model/installation.ts";
import { type Flags, loadConfig } from "./config.ts";
import { type Daemon, startDaemon } from "./daemon.ts";
import { watchData } from "./data-watch.ts";
import { createLogger } from "./log.ts";

/** Runs the daemon in this process, and resolves once SIGTERM or SIGINT has stopped it. A second signal exits at once. */
export async function serve(flags: Flags): Promise<void> {
  const config = loadConfig(flags, process.env);
  const logger = await createLogger(config.logLevel);
  let daemon: Daemon | undefined;

  let stop: ((signal: NodeJS.Signals) => void) | undefined;
  const stopping = new Promise<NodeJS.Signals>((resolve) => (stop = resolve));
  const onStop = (signal: NodeJS.Signals): void => {
    if (stop) stop(signal);
    else {
      logger.warn({ signal }, "exiting at once; the attempts that were executing run again after a restart");
      process.exit(128 + os.constants.signals[signal]);
    }
    stop = undefined;
  };
  const onHangUp = (): void => {
    daemon?.rescan().then(
      () => logger.info({}, "rescanned"),
      (error: unknown) => logger.error({ err: error }, "the rescan failed"),
    );
  };

  process.on("SIGTERM", onStop).on("SIGINT", onStop).on("SIGHUP", onHangUp);
  try {
    daemon = await startDaemon(config, logger);
    const { grpc, http, socket } = daemon;
    const data = watchData(config.dir);
    logger.info({ grpc, http, socket, version: installedVersion() }, "ready");
    // After a loss there is no orderly stop: closing the socket would remove the one that a successor has made.
    const signal = await Promise.race([stopping, data.lost]).finally(() => data.close());
    logger.info({ signal, grace: formatDuration(config.stopGrace) }, "stopping");
    await daemon.stop();
    logger.info({}, "stopped");
  } finally {
    process.off("SIGTERM", onStop).off("SIGINT", onStop).off("SIGHUP", onHangUp);
  }
}
