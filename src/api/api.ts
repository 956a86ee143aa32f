import { AdminService } from "../gen/regraft/v1/admin_pb.ts";
import { EventService } from "../gen/regraft/v1/event_pb.ts";
import { GraphService } from "../gen/regraft/v1/graph_pb.ts";
import { InterruptService } from "../gen/regraft/v1/interrupt_pb.ts";
import { PluginService } from "../gen/regraft/v1/plugin_pb.ts";
import { RunService } from "../gen/regraft/v1/run_pb.ts";
import { WorkerService } from "../gen/regraft/v1/worker_pb.ts";
import { WorkflowService } from "../gen/regraft/v1/workflow_pb.ts";
import type { Logger } from "../model/logger.ts";
import type { Runtime } from "../runtime/runtime.ts";
import type { Tokens } from "./access/tokens.ts";
import { type Endpoint, endpointsOf } from "./endpoint.ts";
import { adminHandlers } from "./services/admin.ts";
import { eventHandlers } from "./services/event.ts";
import { graphHandlers, type MutationReader } from "./services/graph.ts";
import { interruptHandlers } from "./services/interrupt.ts";
import { pluginHandlers } from "./services/plugin.ts";
import { runHandlers } from "./services/run.ts";
import { workerHandlers } from "./services/worker.ts";
import { workflowHandlers } from "./services/workflow.ts";

export interface ApiOptions {
  readonly runtime: Runtime;
  readonly tokens: Tokens;
  readonly logger: Logger;
  readonly readMutation: MutationReader;
  /** False when a command serves the socket only until it is done. */
  readonly daemon: boolean;
}

/** What the gRPC and HTTP adapters serve. */
export interface Api {
  readonly runtime: Runtime;
  readonly tokens: Tokens;
  readonly logger: Logger;
  readonly endpoints: readonly Endpoint[];
}

export function createApi({ runtime, tokens, logger, readMutation, daemon }: ApiOptions): Api {
  const endpoints = [
    ...endpointsOf(RunService, runHandlers(runtime, logger)),
    ...endpointsOf(GraphService, graphHandlers(runtime, readMutation)),
    ...endpointsOf(EventService, eventHandlers(runtime)),
    ...endpointsOf(InterruptService, interruptHandlers(runtime)),
    ...endpointsOf(WorkflowService, workflowHandlers(runtime)),
    ...endpointsOf(WorkerService, workerHandlers(runtime)),
    ...endpointsOf(PluginService, pluginHandlers(runtime)),
    ...endpointsOf(AdminService, adminHandlers(runtime, tokens, daemon)),
  ];
  return { runtime, tokens, logger, endpoints };
}
