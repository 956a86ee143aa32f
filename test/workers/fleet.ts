// A daemon on a supplied clock, and workers that a test steers one message at a time.
import { expect, onTestFinished } from "vitest";
import { type Call, type Client, fromValue, toValue } from "../../src/client/index.ts";
import { createManualClock } from "../../src/model/clock.ts";
import { createProject } from "../e2e/project.ts";
import { collect, type Served, serveProject } from "../api/served.ts";

type Terms = Parameters<Client["workers"]["takeCalls"]>[0];
type Result = Parameters<Client["workers"]["finishCall"]>[0];

export async function connect(client: Client, worker: string, terms: Omit<Terms, "$typeName"> = {}) {
  const closing = new AbortController();
  onTestFinished(() => closing.abort());
  const request = { worker, tools: [{ name: "work" }], ...terms } as Terms;
  const messages = client.workers.takeCalls(request, { signal: closing.signal })[Symbol.asyncIterator]();
  async function next(kind: string): Promise<any> {
    for (;;) {
      const { value } = await messages.next();
      if (value.kind.case === kind) return value.kind.value;
      expect(value.kind.case).toBe("ping");
    }
  }
  await next("ping");
  return {
    next,
    call: (): Promise<Call> => next("call"),
    close: () => closing.abort(),
    heartbeat: (...calls: Call[]) => client.workers.heartbeat({ worker, callIds: calls.map(({ id }) => id) }),
    finish: async ({ id }: Call, output: unknown, rest: object = {}) =>
      (await client.workers.finishCall({ worker, callId: id, outputJson: JSON.stringify(output), ...rest } as Result))
        .accepted,
  };
}

export async function startFleet(files: Record<string, string | object> = {}) {
  const clock = createManualClock();
  const project = createProject(files);
  let served: Served = await serveProject(project, clock);
  const fleet = {
    clock,
    project,
    get served() {
      return served;
    },
    get client() {
      return served.client;
    },
    async restart() {
      await served.stop();
      served = await serveProject(project, clock);
    },
    connect: (worker: string, terms?: Omit<Terms, "$typeName">) => connect(served.client, worker, terms),
    async dial(name: string, ...groups: string[]) {
      return served.dial((await served.client.admin.createToken({ name, groups, scopes: ["workers:connect"] })).token);
    },
    /** Starts a run of one step of the tool `work`. */
    async start(step: object = {}, input: any = "in") {
      const text = JSON.stringify({
        output: "{{.a}}",
        steps: [{ id: "a", tool: "work", input: "{{.input}}", ...step }],
      });
      const source = { file: "one.json", form: { case: "text" as const, value: text } };
      return (await served.client.runs.startRun({ source, input: toValue(input) })).run!.id;
    },
    async end(runId: string) {
      const run = (await served.client.runs.waitRun({ runId })).run!;
      return { ...run, output: fromValue(run.output), attempts: run.steps[0]!.attempts };
    },
    /** Resolves once the run has had `count` events of that type. */
    async event(runId: string, type: string, count = 1) {
      let seen = 0;
      for await (const { event } of served.client.events.streamEvents({ runId, types: [type] }))
        if (event && ++seen === count) return event;
      throw new Error(`the run ended without ${type}`);
    },
    history: (runId: string) => collect(served.client.events.streamEvents({ runId, historyOnly: true })),
    /** Lets pings come due, one at a time. `each` is what the live workers do about them. */
    async pings(count: number, each?: () => Promise<unknown>) {
      for (let ping = 0; ping < count; ping++) {
        clock.advance(5000);
        await each?.();
      }
    },
    /** Resolves once the daemon has seen that many workers' streams open. */
    connected: (count: number) =>
      expect
        .poll(async () => (await served.client.plugins.listPlugins({})).workers.filter((w) => w.connected).length)
        .toBe(count),
  };
  return fleet;
}
