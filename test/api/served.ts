// A real daemon inside the test's process, on free loopback ports.
import { onTestFinished } from "vitest";
import { type Client, ClientError, createClient } from "../../src/client/index.ts";
import { loadConfig } from "../../src/daemon/config.ts";
import { type Daemon, startDaemon } from "../../src/daemon/daemon.ts";
import type { Clock } from "../../src/model/clock.ts";
import { silentLogger } from "../../src/model/logger.ts";
import { type Content, createProject, type Project } from "../e2e/project.ts";

export interface Served {
  readonly project: Project;
  readonly daemon: Daemon;
  readonly adminToken: string;
  /** On the socket. */
  readonly client: Client;
  /** The messages logged at the level `error`. */
  readonly errors: string[];
  /** On the gRPC port. */
  dial(token?: string): Client;
  request(
    path: string,
    init?: { method?: string; body?: string | Uint8Array; token?: string; headers?: Record<string, string> },
  ): Promise<Response>;
  stop(): Promise<void>;
}

export const workflows = {
  "workflows/echo.json": { output: "{{.a}}", steps: [{ id: "a", tool: "echo", input: "{{.input}}" }] },
  "workflows/gated.json": { steps: [{ id: "a", tool: "echo", input: "{{.input}}", interrupt: { message: "go?" } }] },
};

export async function serveProject(project: Project, clock?: Clock): Promise<Served> {
  const errors: string[] = [];
  const logger = { ...silentLogger, error: (_fields: object, message: string) => void errors.push(message) };
  const config = loadConfig(
    { dir: project.dir, grpc: "127.0.0.1:0", http: "127.0.0.1:0" },
    { REGRAFT_STOP_GRACE: "0s" },
  );
  const daemon = await startDaemon(config, logger, clock);
  let stopped: Promise<void> | undefined;
  const stop = () => (stopped ??= daemon.stop());
  onTestFinished(stop);
  const connect = (address: string, token?: string): Client => {
    const client = createClient({ address, token });
    onTestFinished(() => client.close());
    return client;
  };
  const adminToken = project.read(".regraft/admin.token").trim();
  return {
    project,
    daemon,
    adminToken,
    errors,
    stop,
    client: connect(`unix:${daemon.socket}`),
    dial: (token) => connect(daemon.grpc, token),
    request: (path, { body, method = body === undefined ? "GET" : "POST", token = adminToken, headers } = {}) =>
      fetch(`http://${daemon.http}${path}`, {
        method,
        body,
        headers: { "content-type": "application/json", authorization: `Bearer ${token}`, ...headers },
      }),
  };
}

export function serveFiles(files: Record<string, Content> = {}, clock?: Clock): Promise<Served> {
  return serveProject(createProject({ ...workflows, ...files }), clock);
}

export async function collect<Item>(items: AsyncIterable<Item>): Promise<Item[]> {
  const all: Item[] = [];
  for await (const item of items) all.push(item);
  return all;
}

export async function refusalOf(call: Promise<unknown>): Promise<ClientError> {
  const outcome = await call.catch((error: unknown) => error);
  if (outcome instanceof ClientError) return outcome;
  throw new Error("the call was not refused", { cause: outcome });
}

/** Starts the workflow `gated`, and gives the run's id once it waits for its approval. */
export async function parkRun(client: Client): Promise<string> {
  const runId = (await client.runs.startRun({ workflow: "gated" })).run!.id;
  await client.runs.waitRun({ runId, orAttention: true });
  return runId;
}
