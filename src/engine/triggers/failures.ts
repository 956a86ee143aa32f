import { timestampDate } from "@bufbuild/protobuf/wkt";
import { createRecords } from "../../catalog/records.ts";
import type { Event } from "../../gen/regraft/v1/event_pb.ts";
import { messageOf } from "../../model/errors.ts";
import type { FailureNotice } from "../../model/trigger.ts";
import { feedReader } from "../event-readers.ts";
import { hasCode } from "../refusals.ts";
import { failureOf, isFailure } from "./failure.ts";
import { starter } from "./fire.ts";
import type { TriggerParts } from "./parts.ts";
import { createRounds } from "./rounds.ts";

const notifier = starter("failure");
const record = { kind: "cursor", name: "failures" };
const period = 1000;
/** With no failure to mark, the cursor is stored this seldom. It bounds what is read again after a restart. */
const savePeriod = 60_000;
/** Leaves room for the rest of a chat message. */
const longestMessage = 2000;

/**
 * Starts `notice` for each failure that the journal has after a stored cursor, under a key made from that event, so a
 * crash neither loses nor doubles one. With no notice it forgets the cursor. The result stops it.
 */
export async function followFailures(
  parts: TriggerParts,
  notice: FailureNotice | undefined,
): Promise<() => Promise<void>> {
  const { engine, catalog, store, clock, logger } = parts;
  const cursors = createRecords<string>(store, record.kind);
  if (notice === undefined) {
    await cursors.update(record.name, () => undefined);
    return () => Promise.resolve();
  }
  const workflow = typeof notice === "string" ? notice : { file: "regraft.yaml", document: notice };
  let cursor = (await cursors.get(record.name)) ?? (await store.feedEnd());
  let savedAt = 0;
  let stopped = false;

  async function save(): Promise<void> {
    await cursors.update(record.name, () => cursor);
    savedAt = clock.now();
  }

  async function notify(event: Event): Promise<void> {
    const failure = await failureOf(store, event);
    if (!failure || failure.started_by === notifier.name) return;
    const { key, error, ...about } = failure;
    const message =
      error.message.length > longestMessage ? `${error.message.slice(0, longestMessage)}…` : error.message;
    const failedAt = event.time ? timestampDate(event.time).toISOString() : null;
    const input = { ...about, error: { ...error, message }, failed_at: failedAt };
    try {
      await engine.start({ workflow, input, trigger: { type: "failure" }, idempotencyKey: key }, notifier);
    } catch (refusal) {
      // Any other refusal is not about this failure, so the notices wait until it is mended.
      if (!hasCode(refusal, "invalid_input") && !hasCode(refusal, "expression_failed")) throw refusal;
      const fields = { run: about.run_id, workflow: about.workflow };
      logger.error(fields, `on_run_failure cannot start for this failure: ${messageOf(refusal)}`);
    }
  }

  async function round(): Promise<number> {
    const reader = await feedReader(store, { cursor });
    for (let page = await reader.next(); page && !stopped; page = await reader.next()) {
      const failures = page.filter(({ event }) => isFailure(event));
      await Promise.all(failures.map(({ event }) => notify(event)));
      cursor = reader.cursor();
      if (failures.length > 0 || clock.now() - savedAt >= savePeriod) await save();
    }
    return clock.now() + period;
  }

  await save();
  const problems =
    typeof workflow === "string"
      ? catalog.workflow(workflow)
        ? []
        : [`there is no workflow "${workflow}"`]
      : (await catalog.validate(workflow)).map(({ message, hint }) => `${message}; ${hint}`);
  for (const problem of problems) logger.warn({}, `on_run_failure cannot start as things are: ${problem}`);
  const rounds = createRounds(clock, round, (error) =>
    logger.error({}, `on_run_failure is held up, and will be tried again: ${messageOf(error)}`),
  );
  void rounds.now();
  return () => {
    stopped = true;
    return rounds.stop();
  };
}
