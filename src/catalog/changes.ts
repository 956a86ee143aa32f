import { isDeepStrictEqual } from "node:util";
import { formatProblem } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import type { CatalogChange } from "./catalog.ts";
import { claimOf, type Settlement, type Standing } from "./claims.ts";
import { hasErrors } from "./problems.ts";

/** What happened to each file. A name that has only moved to another file was not removed. */
export function changesBetween(before: ReadonlyMap<string, Standing>, after: Settlement): CatalogChange[] {
  const changes: CatalogChange[] = [];
  for (const old of before.values()) {
    if (old.hash && !after.holders.has(claimOf(old.kind, old.name))) {
      changes.push({ ...old, type: "removed", hash: "", problems: [] });
    }
  }
  for (const now of after.standings.values()) {
    const old = before.get(now.file);
    const failing = hasErrors(now.problems);
    const mended = !failing && old !== undefined && hasErrors(old.problems);
    if (now.hash && (now.hash !== old?.hash || mended)) changes.push({ ...now, type: "loaded" });
    if (failing && !isDeepStrictEqual(now.problems, old?.problems)) changes.push({ ...now, type: "failed" });
  }
  return changes;
}

/** Logs a change, and calls each listener. A listener that throws stops no other. */
export function announce(
  change: CatalogChange,
  listeners: Iterable<(change: CatalogChange) => void>,
  logger: Logger,
): void {
  const { type, kind, name, file, hash, problems } = change;
  // pino reads `name` as the logger's own.
  const fields = { [kind]: name, file, hash, ...(problems.length > 0 && { problems: problems.map(formatProblem) }) };
  // The fault is the file's, not the daemon's.
  if (type === "failed")
    logger.warn(fields, `${kind} ${hash ? "has problems; a working version is in use" : "not loaded"}`);
  else logger.info(fields, `${kind} ${type}`);
  for (const listener of listeners) {
    try {
      listener(change);
    } catch (error) {
      logger.error({ err: error }, "a listener to the catalog failed");
    }
  }
}
