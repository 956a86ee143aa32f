import { create } from "@bufbuild/protobuf";
import { type Timestamp, timestampFromMs } from "@bufbuild/protobuf/wkt";
import { RunStatus, RunStatusSchema } from "../../gen/regraft/v1/common_pb.ts";
import { ListRunsResponseSchema } from "../../gen/regraft/v1/run_pb.ts";
import { parseDuration } from "../../model/duration.ts";
import { usageError } from "../exit.ts";
import { hasEnded, spanText, timeText, usageText, word } from "../format/words.ts";
import { pairsOption } from "../option-values.ts";
import { printJson, printTable } from "../replies.ts";
import type { Session } from "../session.ts";

interface ListOptions {
  readonly workflow?: string;
  readonly status?: string[];
  readonly label?: string[];
  readonly since?: string;
  readonly until?: string;
  readonly limit: number;
}

const timePattern = /^(\d{4}-\d\d-\d\d)(?:[T ](\d\d:\d\d(?::\d\d(?:\.\d+)?)?)(Z|[+-]\d\d:\d\d)?)?$/;

/** A duration ago, or a date. One with no zone is in UTC, as the list's own times are. */
function timeOption(name: string, text: string | undefined): Timestamp | undefined {
  if (text === undefined) return undefined;
  const [, day = "", time = "00:00", zone = "Z"] = timePattern.exec(text.trim()) ?? [];
  // `Date` takes 30 February for a day in March.
  const isDay = day !== "" && new Date(day).getUTCDate() === Number(day.slice(-2));
  const at = isDay ? Date.parse(`${day}T${time}${zone}`) : Date.now() - (parseDuration(text) ?? NaN);
  if (!Number.isNaN(at)) return timestampFromMs(Math.max(0, Math.floor(at)));
  throw usageError(
    `${name} takes a duration with units, such as 2h or 7d, or a date such as 2030-01-31, not "${text}"`,
  );
}

export async function list(session: Session, options: ListOptions): Promise<void> {
  const limit = options.limit || Infinity;
  const filter = {
    workflow: options.workflow,
    statuses: RunStatusSchema.values
      .map(({ number }) => number)
      .filter((status) => options.status?.includes(word(RunStatus, status))),
    labels: Object.fromEntries(pairsOption("--label", options.label)),
    createdAfter: timeOption("--since", options.since),
    createdBefore: timeOption("--until", options.until),
  };
  const all = create(ListRunsResponseSchema);
  do {
    const request = { ...filter, pageSize: Math.min(limit - all.runs.length, 1000), pageToken: all.nextPageToken };
    const { runs, nextPageToken } = await session.call((client) => client.runs.listRuns(request));
    all.runs.push(...runs);
    all.nextPageToken = nextPageToken;
  } while (all.nextPageToken !== "" && all.runs.length < limit);

  if (session.json) return printJson(session, ListRunsResponseSchema, all);
  const spent = all.runs.some(({ usage }) => usage);
  const rows = all.runs.map((run) => [
    run.id,
    run.workflow,
    word(RunStatus, run.status),
    timeText(run.createdAt),
    hasEnded(run) ? spanText(run.createdAt, run.updatedAt) : "",
    ...(spent ? [usageText(run.usage)] : []),
    Object.entries(run.labels)
      .map((label) => label.join("="))
      .join(" "),
  ]);
  await printTable(
    session,
    ["RUN", "WORKFLOW", "STATUS", "STARTED", "TOOK", ...(spent ? ["USAGE"] : []), "LABELS"],
    rows,
    "There are no such runs.",
  );
  if (all.nextPageToken !== "") session.io.note(`These are the newest ${limit}; --limit lists more.`, "dim");
}
