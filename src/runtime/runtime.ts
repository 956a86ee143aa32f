import type { Catalog } from "../catalog/catalog.ts";
import type { Engine } from "../engine/engine.ts";
import type { Observer } from "../engine/observer.ts";
import type { Triggers } from "../engine/triggers/triggers.ts";
import type { Clock } from "../model/clock.ts";
import type { Json } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import type { Logger } from "../model/logger.ts";
import type { Retention } from "../model/retention.ts";
import type { Budget } from "../model/workflow.ts";
import type { Store } from "../store/store.ts";
import type { Vault } from "../store/vault.ts";

export type { Observer };

export interface RuntimeOptions {
  /** The project folder. Its data folder is made if need be, and locked until `close`. */
  readonly dir: string;
  /** Whether to follow changes in `workflows/` and `plugins/`. */
  readonly watch: boolean;
  readonly logger: Logger;
  readonly limits: Limits;
  readonly clock?: Clock | undefined;
  /** Each plugin's `setup(config)`, by its name. */
  readonly pluginConfig?: Readonly<Record<string, Json>> | undefined;
  /** For a run that has none of its own. */
  readonly defaultBudget?: Budget | undefined;
  readonly retention?: Retention | undefined;
  readonly observers?: readonly Observer[] | undefined;
  /** What `interrupt.url` is, given the interrupt's id. */
  readonly interruptUrl?: ((id: string) => string) | undefined;
}

/** The engine with all that it needs, and no listeners. */
export interface Runtime {
  readonly engine: Engine;
  readonly catalog: Catalog;
  readonly triggers: Triggers;
  readonly store: Store;
  readonly vault: Vault;
  readonly clock: Clock;
  readonly limits: Limits;
  /** A plugin whose settings differ is set up again for its next call. Calls that are executing keep the old ones. */
  configurePlugins(pluginConfig: Readonly<Record<string, Json>>): void;
  /** Stops the engine, giving executing attempts `grace` milliseconds, and lets go of the folder. */
  close(grace: number): Promise<void>;
}
