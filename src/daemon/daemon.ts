import { Server as TlsServer } from "node:tls";
import { createGrpcServer } from "../api/grpc/server.ts";
import { createHttpServer } from "../api/http/server.ts";
import type { Clock } from "../model/clock.ts";
import { RegraftError } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import { dataFolder } from "../store/data-folder.ts";
import { formatAddress } from "./address.ts";
import type { Config } from "./config.ts";
import { checkExposure } from "./exposure.ts";
import { listenOnPort } from "./listeners.ts";
import { openProject } from "./project.ts";
import { openTelemetry } from "./telemetry/index.ts";
import { type Certificate, dateTrouble, loadCertificate } from "./tls.ts";

/** A daemon that is taking work. */
export interface Daemon {
  /** As `host:port`. */
  readonly grpc: string;
  readonly http: string;
  readonly socket: string;
  /** Takes up the settings that can change while it runs or, if it throws `invalid_config`, none of them. */
  reload(config: Config): void;
  rescan(): Promise<void>;
  stop(): Promise<void>;
}

/** One that is out of date is still served: refusing it would stop the runs too. */
function certificateOf({ tls }: Config, logger: Logger): Certificate["pem"] | undefined {
  if (!tls) return undefined;
  const certificate = loadCertificate(tls);
  const trouble = dateTrouble(certificate, Date.now());
  if (trouble) logger[trouble.invalid ? "error" : "warn"]({ file: tls.cert }, trouble.message);
  return certificate.pem;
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
  for (const risk of checkExposure(config)) logger.warn({}, risk);
  const tls = certificateOf(config, logger);
  let { stopGrace } = config;
  let httpAddress = config.http;
  const telemetry = await openTelemetry(config, process.env, logger);
  const { observers } = telemetry;
  const project = await openProject({
    config,
    logger,
    clock,
    observers,
    daemon: true,
    httpAddress: () => httpAddress,
  }).catch((error: unknown) => explainLock(error, config.dir));
  const { api, listeners, socket } = project;
  try {
    const metrics = (): Promise<string> => telemetry.metrics(api.runtime);
    const servers = { http: createHttpServer(api, metrics, tls), grpc: createGrpcServer(api, { trusted: false, tls }) };
    const http = await listenOnPort(servers.http, "http", config.http, logger);
    listeners.push(http);
    httpAddress = http.address;
    const grpc = await listenOnPort(servers.grpc, "grpc", config.grpc, logger);
    listeners.push(grpc);
    await api.runtime.triggers.notifyFailures(config.onRunFailure);
    await api.runtime.engine.recover();
    for (const listener of listeners) listener.setServing(true);
    return {
      grpc: formatAddress(grpc.address),
      http: formatAddress(http.address),
      socket,
      reload(next) {
        checkExposure(next);
        const renewed = certificateOf(next, logger);
        for (const { server } of Object.values(servers)) {
          if (renewed && server instanceof TlsServer) server.setSecureContext(renewed);
        }
        api.runtime.configurePlugins(next.pluginConfig);
        api.runtime.triggers
          .notifyFailures(next.onRunFailure)
          .catch((error: unknown) => logger.error({ err: error }, "on_run_failure is off until the next reload"));
        ({ stopGrace } = next);
      },
      rescan: () => api.runtime.catalog.rescan(),
      stop: () => project.close(stopGrace).finally(() => telemetry.close()),
    };
  } catch (error) {
    await project.close(0);
    throw error;
  }
}
