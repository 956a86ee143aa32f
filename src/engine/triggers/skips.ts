import { create } from "@bufbuild/protobuf";
import { timestampFromMs } from "@bufbuild/protobuf/wkt";
import { EventSchema } from "../../gen/regraft/v1/event_pb.ts";
import type { TriggerParts } from "./parts.ts";
import { mostPending, type Skip } from "./timetable.ts";

const explanations: Readonly<Record<Skip["reason"], string>> = {
  missed: "its time passed while the daemon was away",
  overlap: "the run before it is still under way",
  queue_full: `${mostPending} firings are waiting already`,
  removed: "its trigger was removed while it waited",
  refused: "its run could not start",
};

/** Tells the log and the stream over all runs. */
export function reportSkip({ engine, logger }: TriggerParts, workflow: string, skip: Skip): Promise<void> {
  const { cron, reason, first, last, cause } = skip;
  const message = `${explanations[reason]}${cause ? `: ${cause.message}` : ""}`;
  const times = { first: new Date(first).toISOString(), last: new Date(last).toISOString() };
  logger.warn({ workflow, cron, reason, ...times }, `a firing was skipped, since ${message}`);
  const span = { first: timestampFromMs(first), last: timestampFromMs(last) };
  const value = { workflow, cron, reason, message, code: cause?.code, ...span };
  return engine.announce(create(EventSchema, { payload: { case: "triggerSkipped", value } }));
}
