import type { Clock } from "../model/clock.ts";
import type { Json } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import type { Logger } from "../model/logger.ts";
import type { Bundle } from "./host.ts";

export interface HostOptions {
  /** Where bundles are written out to be run. Nothing in it needs keeping. */
  readonly cacheDir: string;
  readonly loadBundle: (code: string) => Promise<Bundle | undefined>;
  /** Throws `unknown_secret`. */
  readonly secret: (name: string) => string;
  /** For each plugin's `setup`, by its name. */
  readonly pluginConfig: Readonly<Record<string, Json>>;
  /** The project folder. */
  readonly workDir: string;
  readonly limits: Limits;
  readonly clock: Clock;
  readonly logger: Logger;
  readonly patience?: Partial<Patience>;
}

/** In milliseconds. All but `idle` are real time, since a process spins whatever a supplied clock says. */
export interface Patience {
  /** For a module to load. */
  readonly load: number;
  /** For an aborted call to stop, and then for its process to show that it still responds. */
  readonly grace: number;
  /** For one turn of a durable function. */
  readonly turn: number;
  /** For a scheduler, a recovery handler or a predicate to answer. */
  readonly consult: number;
  /** For an MCP server to start, and to list its tools. */
  readonly server: number;
  readonly teardown: number;
  /** Before a process with no calls is ended. */
  readonly idle: number;
}

export const defaultPatience: Patience = {
  load: 20_000,
  grace: 2000,
  turn: 10_000,
  consult: 10_000,
  server: 60_000,
  teardown: 5000,
  idle: 60_000,
};
