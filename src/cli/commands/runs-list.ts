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
  readonly limit: number;
}

function ago(text: string): Timestamp {
  const duration = parseDuration(text);
  if (duration === undefined) throw usageError(`--since takes a duration with units, such as 2h or 7d, not "${text}"`);
  return timestampFromMs(Math.max(0, Math.floor(Date.now() - duration)));
}

export async function list(session: Session, options: ListOptions): Promise<void> {
  const limit = options.limit || Infinity;
  const filter = {
    workflow: options.workflow,
    statuses: RunStatusSchema.values
      .map(({ number }) => number)
      .filter((status) => options.status?.includes(word(RunStatus, status))),
    labels: Object.fromEntries(pairsOption("--label", options.label)),
    createdAfter: options.since === undefined ? undefined : ago(options.since),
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
