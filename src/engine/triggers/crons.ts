import { createRecords } from "../../catalog/records.ts";
import { cronRound, cronsOf, type Timetable, timetableKind, type Version } from "./cron-round.ts";
import type { TriggerParts } from "./parts.ts";
import { createRounds, type Rounds } from "./rounds.ts";

/** Keeps the cron triggers of the catalog's workflows going, as they change. The result stops that. */
export async function startCrons(parts: TriggerParts): Promise<() => Promise<void>> {
  const { catalog, store, clock, logger } = parts;
  const stored = await createRecords<Timetable>(store, timetableKind).all();
  const upSince = clock.now();
  const followed = new Map<string, { version: Version; readonly rounds: Rounds }>();

  function follow(id: string, since: number): Promise<void> {
    const version = { id, workflow: catalog.workflow(id), since, upSince };
    const entry = followed.get(id) ?? {
      version,
      rounds: createRounds(
        clock,
        (): Promise<number> => cronRound(parts, entry.version),
        (error) => logger.error({ err: error, workflow: id }, "cron triggers are held up, and will be tried again"),
      ),
    };
    followed.set(id, Object.assign(entry, { version }));
    return entry.rounds.now();
  }

  const hasCrons = (id: string): boolean => cronsOf(catalog.workflow(id)).length > 0;
  const stopListening = catalog.onChange(({ kind, name }) => {
    if (kind === "workflow" && (followed.has(name) || hasCrons(name))) void follow(name, clock.now());
  });
  const scheduled = catalog.workflows().flatMap(({ workflow: { id } }) => (hasCrons(id) ? id : []));
  // Not awaited: a firing that was missed may wait for a slow MCP server, which must not hold up the daemon's start.
  for (const id of new Set([...scheduled, ...stored.map(({ workflow }) => workflow)])) void follow(id, upSince);

  return async () => {
    stopListening();
    await Promise.all([...followed.values()].map(({ rounds }) => rounds.stop()));
  };
}
