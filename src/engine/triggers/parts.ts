import type { Catalog } from "../../catalog/catalog.ts";
import type { Clock } from "../../model/clock.ts";
import type { Logger } from "../../model/logger.ts";
import type { Store } from "../../store/store.ts";
import type { Engine } from "../engine.ts";

export interface TriggerParts {
  readonly engine: Engine;
  readonly catalog: Catalog;
  readonly store: Store;
  readonly clock: Clock;
  readonly logger: Logger;
}
