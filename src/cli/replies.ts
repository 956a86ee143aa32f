import { type DescMessage, fromJson, type MessageShape, toJson } from "@bufbuild/protobuf";
import type { Value } from "@bufbuild/protobuf/wkt";
import { type ValueRef, ValueRefSchema } from "../gen/regraft/v1/common_pb.ts";
import { type Run, RunSchema, type Step } from "../gen/regraft/v1/run_pb.ts";
import { isObject, type Json, type JsonObject } from "../model/json.ts";
import { table } from "./format/text.ts";
import type { Session } from "./session.ts";

/** Every item of a paged list, or its first `limit`. */
export async function allPages<T>(
  page: (pageToken: string) => Promise<readonly [items: readonly T[], next: string]>,
  { from = "", limit = Infinity } = {},
): Promise<T[]> {
  const all: T[] = [];
  let token = from;
  do {
    const [items, next] = await page(token);
    for (const item of items) all.push(item);
    token = next;
  } while (token !== "" && all.length < limit);
  return all.slice(0, limit);
}

/** The steps of the root scope ("") or of a container. */
export function listSteps(session: Session, runId: string, path: string, from = ""): Promise<Step[]> {
  const page = async (pageToken: string): Promise<[Step[], string]> => {
    const reply = await session.call((client) => client.runs.listSteps({ runId, path, pageToken }));
    return [reply.steps, reply.nextPageToken];
  };
  return allPages(page, { from });
}

export async function withAllSteps(session: Session, run: Run): Promise<Run> {
  if (run.nextStepsToken === "") return run;
  const rest = await listSteps(session, run.id, "", run.nextStepsToken);
  return { ...run, steps: run.steps.concat(rest), nextStepsToken: "" };
}

export function runOf({ run }: { run?: Run | undefined }): Run {
  if (!run) throw new Error("the daemon's reply has no run; check that it is the same version as this command");
  return run;
}

/** A value that came either as itself or as a reference. */
export function valueOf(session: Session, value?: Value, ref?: ValueRef): Promise<Json> {
  return session.call((client) => client.resolve(value, ref));
}

/** Goes by the schema, so that a user's value with a key such as `outputRef` is left alone. */
function findRefs(schema: DescMessage, json: Json | undefined, found: [JsonObject, string][]): [JsonObject, string][] {
  if (Array.isArray(json)) for (const item of json) findRefs(schema, item, found);
  if (!isObject(json)) return found;
  for (const key of Object.keys(json)) {
    const inner = schema.field[key]?.message;
    if (inner?.typeName === ValueRefSchema.typeName) found.push([json, key]);
    else if (inner?.typeName.startsWith("regraft.")) findRefs(inner, json[key], found);
  }
  return found;
}

/** Prints a message's protobuf JSON on one line, with each reference replaced by the value that it stands for. */
export async function printJson<Schema extends DescMessage>(
  session: Session,
  schema: Schema,
  message: MessageShape<Schema>,
): Promise<void> {
  const json: Json = toJson<DescMessage>(schema, message);
  for (const [holder, key] of findRefs(schema, json, [])) {
    const value = await valueOf(session, undefined, fromJson(ValueRefSchema, holder[key] ?? null));
    delete holder[key];
    holder[key === "ref" ? "value" : key.replace(/Ref$/, "")] = value;
  }
  await session.io.print(JSON.stringify(json));
}

export async function printRunJson(session: Session, run: Run): Promise<void> {
  await printJson(session, RunSchema, await withAllSteps(session, run));
}

/** Prints the reply with `--json`, and otherwise says what happened. */
export async function confirm<Schema extends DescMessage>(
  session: Session,
  schema: Schema,
  reply: MessageShape<Schema>,
  text: string,
): Promise<void> {
  if (session.json) await printJson(session, schema, reply);
  else session.io.note(text);
}

/** Prints a table, or says on stderr that there is nothing to list. */
export async function printTable({ io }: Session, heads: string[], rows: string[][], none: string): Promise<void> {
  if (rows.length === 0) io.note(none);
  else await io.print(table([heads, ...rows]));
}
