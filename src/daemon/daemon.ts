import { createGrpcServer } from "../api/grpc/server.ts";
import { createHttpServer } from "../api/http/server.ts";
import type { Clock } from "../model/clock.ts";
import { RegraftError } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import { dataFolder } from "../store/data-folder.ts";
import { formatAddress, isLoopback } from "./address.ts";
import type { Config } from "./config.ts";
import { listenOnPort } from "./listeners.ts";
import { openProject } from "./project.ts";

/** A daemon that is taking work. */
export interface Daemon {
  /** As `host:port`. */
  readonly grpc: string;
  readonly http: string;
  readonly socket: string;
  rescan(): Promise<void>;
  stop(): Promise<void>;
}

function checkExposure(config: Config, logger: Logger): void {
  for (const key of ["grpc", "http"] as const) {
    if (isLoopback(config[key])) continue;
    const risk = `${key} is set to ${formatAddress(config[key])}, beyond loopback, where tokens would travel as plain text`;
    if (config.insecure) logger.warn({}, risk);
    else
      throw new RegraftError(
        "invalid_config",
        `${risk}\n  use 127.0.0.1, or put a TLS proxy in front and pass --insecure`,
      );
  }
}

/** Asks whoever holds the folder who they are. One that does not answer is starting or stopping. */
async function explainLock(error: unknown, dir: string): Promise<never> {
  if (!(error instanceof RegraftError) || error.code !== "folder_locked") throw error;
  const { createClient } = await import("../client/index.ts");
  const client = createClient({ address: `unix:${dataFolder(dir).socket}` });
  const holder = await client.admin.getStatus({}, { signal: AbortSignal.timeout(2000) }).catch(() => undefined);
  client.close();
  if (!holder) throw error;
  const message = holder.daemon
    ? `a daemon (pid ${holder.pid}) is already running for ${dir}\n  use that one, stop it first, or give another --dir`
    : `a regraft command (pid ${holder.pid}) holds ${dir}, and is doing the work itself\n  wait for it to finish or stop it, then start the daemon`;
  throw new RegraftError("folder_locked", message);
}

/** Nothing left unfinished is taken up until every address is bound, so a start that fails has run no step. */
export async function startDaemon(config: Config, logger: Logger, clock?: Clock): Promise<Daemon> {
  checkExposure(config, logger);
  let httpAddress = config.http;
  const project = await openProject({ config, logger, clock, daemon: true, httpAddress: () => httpAddress }).catch(
    (error: unknown) => explainLock(error, config.dir),
  );
  const { api, listeners, socket } = project;
  try {
    const http = await listenOnPort(createHttpServer(api), "http", config.http, logger);
    listeners.push(http);
    httpAddress = http.address;
    const grpc = await listenOnPort(createGrpcServer(api, { trusted: false }), "grpc", config.grpc, logger);
    listeners.push(grpc);
    await api.runtime.engine.recover();
    for (const listener of listeners) listener.setServing(true);
    return {
      grpc: formatAddress(grpc.address),
      http: formatAddress(http.address),
      socket,
      rescan: () => api.runtime.catalog.rescan(),
      stop: () => project.close(config.stopGrace),
    };
  } catch (error) {
    await project.close(0);
    throw error;
  }
}
