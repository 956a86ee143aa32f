import { type Actor, may, type Scope } from "../../model/actor.ts";
import { RegraftError } from "../../model/errors.ts";

/** The scopes of which a caller must have one. Empty means that any valid token will do. */
export type Need = readonly Scope[];

const read: Need = ["runs:read"];
const write: Need = ["runs:write"];
const define: Need = ["workflows:write"];
const work: Need = ["workers:connect"];
const admin: Need = ["admin"];
/** Whoever answers an interrupt has to see it first. */
const review: Need = ["runs:read", "interrupts:answer"];

/** Every RPC and route. One that is not here cannot be served. */
export const needs: Readonly<Record<string, Need>> = {
  "RunService/StartRun": write,
  "RunService/StartRuns": write,
  "RunService/GetRun": read,
  "RunService/WaitRun": read,
  "RunService/ListRuns": read,
  "RunService/ListSteps": read,
  "RunService/GetStep": read,
  // A reference is good for whoever can be given one in a reply.
  "RunService/ReadValue": ["runs:read", "runs:write", "interrupts:answer"],
  "RunService/CancelRun": write,
  "RunService/PauseRun": write,
  "RunService/ResumeRun": write,
  "RunService/ForkRun": write,
  "RunService/SignalRun": write,
  "RunService/DeleteRun": write,

  "GraphService/GetGraph": read,
  "GraphService/MutateGraph": define,

  "EventService/StreamEvents": read,

  "InterruptService/ListInterrupts": review,
  "InterruptService/WatchInterrupts": review,
  "InterruptService/AnswerInterrupt": ["interrupts:answer"],

  "WorkflowService/RegisterWorkflow": define,
  "WorkflowService/ValidateWorkflow": ["runs:read", "workflows:write"],
  "WorkflowService/GetWorkflow": read,
  "WorkflowService/ListWorkflows": read,
  "WorkflowService/DeleteWorkflow": define,
  "WorkflowService/ListWorkflowVersions": read,

  "WorkerService/TakeCalls": work,
  "WorkerService/Heartbeat": work,
  "WorkerService/ReportCall": work,
  "WorkerService/FinishCall": work,

  "PluginService/ListPlugins": read,
  "PluginService/ForgetTool": admin,

  "AdminService/GetStatus": [],
  "AdminService/ReloadCatalog": write,
  "AdminService/CreateToken": admin,
  "AdminService/ListTokens": admin,
  "AdminService/RevokeToken": admin,
  "AdminService/SetSecret": admin,
  "AdminService/ListSecrets": admin,
  "AdminService/DeleteSecret": admin,
  "AdminService/ListLessons": read,
  "AdminService/ForgetLessons": admin,
  "AdminService/Backup": admin,

  "GET /metrics": read,
  "GET /v1/script-workflows": read,
  "GET /v1/script-workflows/{name}": read,
  "POST /v1/script-workflows/{name}/runs": write,
  "GET /v1/script-workflow-runs/{id}": read,
  "GET /v1/script-workflow-runs/{id}/events": read,
  "POST /v1/script-workflow-runs/{id}/resume": write,
};

export function needOf(name: string): Need {
  const need = needs[name];
  if (need === undefined) throw new Error(`${name} has no row in the table of scopes`);
  return need;
}

/** Throws `forbidden` unless the actor meets the need. `what` names the deed in the error. */
export function authorize(actor: Actor, need: Need, what: string): void {
  if (need.length === 0 || need.some((scope) => may(actor, scope))) return;
  const has = actor.scopes.join(", ");
  throw new RegraftError("forbidden", `${what} needs the scope ${need.join(" or ")}; "${actor.name}" has ${has}`);
}
