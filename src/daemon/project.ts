import { openTokens } from "../api/access/tokens.ts";
import { type Api, createApi } from "../api/api.ts";
import { createGrpcServer } from "../api/grpc/server.ts";
import { interruptsPath } from "../api/http/interrupt-page.ts";
import { readMutation } from "../definition/index.ts";
import type { Clock } from "../model/clock.ts";
import type { Logger } from "../model/logger.ts";
import { openRuntime } from "../runtime/open.ts";
import type { Observer } from "../runtime/runtime.ts";
import { dataFolder } from "../store/data-folder.ts";
import { type Address, formatAddress } from "./address.ts";
import { loadAdminToken } from "./admin-token.ts";
import type { Config } from "./config.ts";
import { type Listener, listenOnSocket } from "./listeners.ts";

/** A project folder that this process has locked, with its API on the socket. */
export interface Project {
  readonly api: Api;
  readonly socket: string;
  /** Those that `close` closes, to which a daemon adds its ports. */
  readonly listeners: Listener[];
  /** Gives executing attempts `grace` milliseconds, ends the open calls, and lets go of the folder. */
  close(grace: number): Promise<void>;
}

export interface ProjectOptions {
  readonly config: Config;
  readonly logger: Logger;
  /** False for a command, which neither watches the folders nor needs `admin.token`. */
  readonly daemon: boolean;
  /** Where HTTP is served, which is known only once the port is bound. */
  readonly httpAddress: () => Address;
  readonly clock?: Clock | undefined;
  readonly observers?: readonly Observer[] | undefined;
}

export async function openProject(options: ProjectOptions): Promise<Project> {
  const { config, logger, daemon, httpAddress, clock, observers } = options;
  const { dir, limits, pluginConfig, defaultBudget } = config;
  const interruptUrl = (id: string): string =>
    `${config.tls ? "https" : "http"}://${formatAddress(httpAddress())}${interruptsPath}${encodeURIComponent(id)}`;
  const runtime = await openRuntime({
    dir,
    watch: daemon,
    logger,
    limits,
    clock,
    pluginConfig,
    defaultBudget,
    interruptUrl,
    observers,
    retention: config.retention,
  });
  const listeners: Listener[] = [];
  let api: Api | undefined;

  async function close(grace: number): Promise<void> {
    for (const listener of listeners) listener.setServing(false);
    try {
      await runtime.engine.stop(grace);
    } finally {
      // Closing the socket removes its file, which must happen while the lock still keeps a successor away.
      await Promise.all(listeners.map((listener) => listener.close()));
      api?.tokens.close();
      await runtime.close(0);
    }
  }

  try {
    const { socket, adminToken } = dataFolder(dir);
    const tokens = await openTokens({ ...runtime, adminToken: daemon ? loadAdminToken(adminToken) : undefined });
    api = createApi({ runtime, tokens, logger, readMutation, daemon });
    listeners.push(await listenOnSocket(createGrpcServer(api, { trusted: true }), socket, logger));
    return { api, socket, listeners, close };
  } catch (error) {
    await close(0);
    throw error;
  }
}
