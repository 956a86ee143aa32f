import { create } from "@bufbuild/protobuf";
import {
  DeleteWorkflowResponseSchema,
  GetWorkflowResponseSchema,
  ListWorkflowsResponseSchema,
  ListWorkflowVersionsResponseSchema,
  RegisterWorkflowResponseSchema,
  type Trigger,
} from "../../gen/regraft/v1/workflow_pb.ts";
import { fromText } from "../../model/json.ts";
import { noteProblems, reloadCatalog } from "../catalog-problems.ts";
import { usageError } from "../exit.ts";
import { isModule, readSource } from "../files.ts";
import { clip, fields } from "../format/text.ts";
import { timeText, valueText } from "../format/words.ts";
import type { Invocation } from "../invocation.ts";
import { confirm, printJson, printTable, valueOf } from "../replies.ts";
import { type Session, withSession } from "../session.ts";
import { listWorkflows, withWorkflow } from "../workflow-name.ts";

const shortHash = (hash: string): string => hash.slice(0, 12);
const origin = (file: string): string => file || "(registered)";

function triggerText({ type, cron, timezone, nextFiring, path, verify, secretMissing }: Trigger): string {
  if (type !== "cron") return `POST ${path} (${verify}${secretMissing ? "; its secret is not set" : ""})`;
  return `cron "${cron}" ${timezone}, ${nextFiring ? `next ${timeText(nextFiring)}` : "with no next firing"}`;
}

export async function list(session: Session): Promise<void> {
  await reloadCatalog(session);
  const all = create(ListWorkflowsResponseSchema, await listWorkflows(session));
  if (session.json) return printJson(session, ListWorkflowsResponseSchema, all);
  const rows = all.workflows.map(({ id, shape, file, name, description }) => [
    id,
    shape,
    origin(file),
    clip(description || name, 80),
  ]);
  const none = `There are no workflows. \`${session.suggest("init")}\` writes one.`;
  await printTable(session, ["ID", "SHAPE", "FILE", "DESCRIPTION"], rows, none);
  const triggers = all.workflows.flatMap(({ id, triggers: own }) => own.map((trigger) => [id, triggerText(trigger)]));
  if (triggers.length > 0) {
    await session.io.print("");
    await printTable(session, ["WORKFLOW", "TRIGGER"], triggers, "");
  }
  noteProblems(session.io, all.problems);
}

async function fullHash(session: Session, id: string, start: string): Promise<string> {
  const { versions: known } = await session.call((client) => client.workflows.listWorkflowVersions({ id }));
  return known.find(({ hash }) => hash.startsWith(start))?.hash ?? start;
}

export async function show(session: Session, name: string, options: { hash?: string }): Promise<void> {
  const reply = await withWorkflow(session, name, async (id) => {
    const hash = options.hash && (await fullHash(session, id, options.hash));
    return session.call((client) => client.workflows.getWorkflow({ id, hash }));
  });
  const { workflow, definitionRef } = reply;
  const definition = definitionRef ? await valueOf(session, undefined, definitionRef) : fromText(reply.definitionJson);
  if (session.json || !workflow) {
    const whole = { ...reply, definitionJson: JSON.stringify(definition), definitionRef: undefined };
    return printJson(session, GetWorkflowResponseSchema, whole);
  }
  const { id, name: title, version, description, hash, shape, file, inputSchemaJson } = workflow;
  const summary = { id, name: title, version, description, shape, file: origin(file), hash, input: inputSchemaJson };
  const triggers = workflow.triggers.map(triggerText).join("\n");
  return session.io.print(fields({ ...summary, triggers, definition: valueText(definition) }));
}

export async function register(invocation: Invocation, name: string): Promise<void> {
  if (isModule(name))
    throw usageError(`${name} is code, which cannot be registered; put it in the daemon's workflows/`);
  const { file, text } = await readSource(invocation.io, name);
  await withSession(invocation, async (session) => {
    const reply = await session.call((client) =>
      client.workflows.registerWorkflow({ source: { file, form: { case: "text", value: text } } }),
    );
    const { id = "", hash = "" } = reply.workflow ?? {};
    noteProblems(session.io, reply.warnings);
    await confirm(session, RegisterWorkflowResponseSchema, reply, `Registered ${id}, version ${shortHash(hash)}.`);
  });
}

export async function remove(session: Session, id: string): Promise<void> {
  const reply = await session.callOnce((client) => client.workflows.deleteWorkflow({ id }));
  await confirm(session, DeleteWorkflowResponseSchema, reply, `Deleted the workflow ${id}.`);
}

export async function versions(session: Session, name: string): Promise<void> {
  const reply = await withWorkflow(session, name, (id) =>
    session.call((client) => client.workflows.listWorkflowVersions({ id })),
  );
  if (session.json) return printJson(session, ListWorkflowVersionsResponseSchema, reply);
  const rows = reply.versions.map(({ hash, createdAt, version, stepCount, file }) => [
    shortHash(hash),
    timeText(createdAt),
    version,
    String(stepCount),
    origin(file),
  ]);
  return printTable(session, ["HASH", "FIRST SEEN", "VERSION", "STEPS", "FILE"], rows, "There are no versions.");
}
