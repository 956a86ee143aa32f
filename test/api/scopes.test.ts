import fs from "node:fs";
import type { DescMethod } from "@bufbuild/protobuf";
import { Code, ConnectError } from "@connectrpc/connect";
import { createConnectTransport, createGrpcTransport, createGrpcWebTransport } from "@connectrpc/connect-node";
import { expect, test } from "vitest";
import { needs } from "../../src/api/access/needs.ts";
import * as api from "../../src/client/index.ts";
import { scopes } from "../../src/model/actor.ts";
import { refusalOf, type Served, serveFiles } from "./served.ts";

const services = [
  api.RunService,
  api.GraphService,
  api.EventService,
  api.InterruptService,
  api.WorkflowService,
  api.WorkerService,
  api.PluginService,
  api.AdminService,
];
const methods: DescMethod[] = services.flatMap((service) => service.methods);

/** What each scope opens, stated apart from the table that is under test. `admin` opens everything. */
const opens: Record<string, RegExp> = {
  "runs:read":
    /^(Get(Run|Step|Graph|Workflow|Status)|WaitRun|List(Runs|Steps|Interrupts|Workflow.*|Plugins|Lessons)|ReadValue|StreamEvents|WatchInterrupts|ValidateWorkflow|GET .*)$/,
  "runs:write": /^((Start|Cancel|Pause|Resume|Fork|Signal|Delete)Runs?|ReadValue|ReloadCatalog|GetStatus|POST .*)$/,
  "interrupts:answer": /^((List|Watch|Answer)Interrupts?|ReadValue|GetStatus)$/,
  "workers:connect": /^(TakeCalls|Heartbeat|(Report|Finish)Call|GetStatus)$/,
  "workflows:write": /^((Register|Validate|Delete)Workflow|MutateGraph|GetStatus)$/,
  admin: /./,
};

async function tokensOf({ client }: Served): Promise<[string, string][]> {
  const made = scopes.map(async (scope, index): Promise<[string, string]> => {
    return [scope, (await client.admin.createToken({ name: `t${index}`, scopes: [scope] })).token];
  });
  return [...(await Promise.all(made)), ["nothing", ""], ["unknown", "rg_wrong"]];
}

function expected(scope: string, name: string): string {
  if (!opens[scope]) return "unauthenticated";
  return opens[scope].test(name) ? "admitted" : "forbidden";
}

const transports = {
  gRPC: ({ daemon }: Served) => createGrpcTransport({ baseUrl: `http://${daemon.grpc}` }),
  Connect: ({ daemon }: Served) => createConnectTransport({ baseUrl: `http://${daemon.http}`, httpVersion: "1.1" }),
  "gRPC-Web": ({ daemon }: Served) => createGrpcWebTransport({ baseUrl: `http://${daemon.http}`, httpVersion: "1.1" }),
};

test("the table has a row for every RPC in the protos, and no other", () => {
  const protos = fs.readdirSync("proto/regraft/v1").map((name) => fs.readFileSync(`proto/regraft/v1/${name}`, "utf8"));
  const declared = protos.flatMap((text) => [...text.matchAll(/^\s*rpc (\w+)/gm)].map(([, name]) => name!));
  const listed = Object.keys(needs).flatMap((name) => /^\w+Service\/(\w+)$/.exec(name)?.[1] ?? []);
  expect(listed.toSorted()).toEqual(declared.toSorted());
  expect(methods).toHaveLength(declared.length);
});

test.for(Object.entries(transports))("every RPC asks for its scope over %s", async ([, connect]) => {
  const served = await serveFiles();
  const transport = connect(served);
  for (const [scope, token] of await tokensOf(served)) {
    const header = { authorization: `Bearer ${token}` };
    for (const method of methods) {
      const call = async () => {
        if (method.methodKind === "unary")
          return transport.unary(method as never, undefined, undefined, header, {} as never);
        const requests = (async function* () {
          yield { runId: "wf_none" };
        })();
        const reply = await transport.stream(method as never, undefined, undefined, header, requests as never);
        return reply.message[Symbol.asyncIterator]().next();
      };
      const code = await call().then(
        () => undefined,
        (error) => ConnectError.from(error).code,
      );
      const outcome =
        code === Code.Unauthenticated ? "unauthenticated" : code === Code.PermissionDenied ? "forbidden" : "admitted";
      expect(`${scope} ${method.name} ${outcome}`).toBe(`${scope} ${method.name} ${expected(scope, method.name)}`);
      expect([undefined, Code.InvalidArgument, Code.NotFound, Code.Unauthenticated, Code.PermissionDenied]).toContain(
        code,
      );
    }
  }
  expect(served.errors).toEqual([]);
});

test("every route asks for its scope", async () => {
  const served = await serveFiles();
  const routes = Object.keys(needs).filter((name) => name.includes(" "));
  expect(routes).toHaveLength(7);
  for (const [scope, token] of await tokensOf(served)) {
    for (const route of routes) {
      const [method, path] = route.split(" ");
      const { status } = await served.request(path!.replace(/\{\w+\}/, "none"), { method, token });
      const outcome = { 200: "admitted", 404: "admitted", 401: "unauthenticated", 403: "forbidden" }[status];
      expect(`${scope} ${route} ${outcome}`).toBe(`${scope} ${route} ${expected(scope, route)}`);
    }
  }
});

test("running a definition of one's own needs workflows:write, in a batch too", async () => {
  const { client, dial } = await serveFiles();
  const { token } = await client.admin.createToken({ name: "starter", scopes: ["runs:write"] });
  const start = { source: { file: "own", form: { case: "text", value: "steps: [{id: a, tool: echo}]" } } } as const;
  expect(await refusalOf(dial(token).runs.startRun(start))).toMatchObject({ code: "forbidden" });
  const { results } = await dial(token).runs.startRuns({ runs: [start, { workflow: "echo" }] });
  expect(results.map(({ run, error }) => run?.startedBy ?? error?.code)).toEqual(["forbidden", "starter"]);
});
