import { create } from "@bufbuild/protobuf";
import type { Catalog, WorkflowEntry } from "../../catalog/catalog.ts";
import { type Workflow, WorkflowSchema, type WorkflowService } from "../../gen/regraft/v1/workflow_pb.ts";
import { RegraftError } from "../../model/errors.ts";
import { didYouMean } from "../../model/suggest.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Handlers } from "../endpoint.ts";
import { readSource, required } from "../fields.ts";
import { showProblems, showTime } from "../present/parts.ts";
import { showTriggers } from "../present/trigger.ts";
import { charge, createRoom, fill, inlineBytes, refTo, type Room, showSchema, showText } from "../present/room.ts";

function showWorkflow(runtime: Runtime, room: Room, { workflow, file, createdAt }: WorkflowEntry): Workflow {
  return create(WorkflowSchema, {
    id: charge(room, workflow.id, 128),
    name: showText(room, workflow.name),
    version: showText(room, workflow.version),
    description: showText(room, workflow.description),
    hash: workflow.hash,
    file: charge(room, file),
    shape: workflow.definition.shape,
    stepCount: workflow.steps.length,
    inputSchemaJson: showSchema(room, workflow.inputSchema?.source),
    createdAt: showTime(createdAt),
    triggers: showTriggers(runtime, room, workflow),
  });
}

/** The version in use. Throws `unknown_workflow`. */
export function entryOf(catalog: Catalog, id: string): WorkflowEntry {
  const entries = catalog.workflows();
  const entry = entries.find(({ workflow }) => workflow.id === id);
  if (entry) return entry;
  const ids = entries.map(({ workflow }) => workflow.id);
  throw new RegraftError("unknown_workflow", `there is no workflow "${id}"${didYouMean(id.slice(0, 200), ids)}`);
}

async function versionOf(catalog: Catalog, id: string, hash: string): Promise<WorkflowEntry> {
  const entry = (await catalog.versions(id)).find(({ workflow }) => workflow.hash === hash);
  if (entry) return entry;
  throw new RegraftError("unknown_workflow", `"${id}" has no version ${hash}; see "regraft workflows versions"`);
}

export function workflowHandlers(runtime: Runtime): Handlers<typeof WorkflowService> {
  const { catalog } = runtime;
  return {
    async registerWorkflow({ source }) {
      const { entry, warnings } = await catalog.register(readSource(source));
      const room = createRoom();
      return { workflow: showWorkflow(runtime, room, entry), warnings: showProblems(room, warnings) };
    },

    async validateWorkflow({ source }) {
      const problems = await catalog.validate(readSource(source));
      return { valid: problems.every((problem) => problem.warning), problems: showProblems(createRoom(), problems) };
    },

    async getWorkflow({ id, hash }) {
      const entry = hash ? await versionOf(catalog, required(id, "id"), hash) : entryOf(catalog, required(id, "id"));
      const room = createRoom();
      const text = JSON.stringify(entry.workflow.definition);
      const definition =
        Buffer.byteLength(text) > inlineBytes
          ? { definitionRef: refTo(room, "", text) }
          : { definitionJson: charge(room, text) };
      return { workflow: showWorkflow(runtime, room, entry), ...definition };
    },

    async listWorkflows({ pageToken }) {
      const rest = catalog.workflows().filter(({ workflow }) => workflow.id > pageToken);
      const room = createRoom();
      const workflows = fill(room, rest, (entry) => showWorkflow(runtime, room, entry));
      const problems = pageToken ? [] : showProblems(room, catalog.problems("workflow"));
      return { workflows, problems, nextPageToken: workflows.length < rest.length ? workflows.at(-1)?.id : "" };
    },

    async deleteWorkflow({ id }) {
      await catalog.remove(required(id, "id"));
      return {};
    },

    async listWorkflowVersions({ id }) {
      const room = createRoom();
      return {
        versions: (await catalog.versions(required(id, "id"))).map((entry) => showWorkflow(runtime, room, entry)),
      };
    },
  };
}
