import { EventEmitter, once } from "node:events";
import { expect, onTestFinished, test } from "vitest";
import { type Client, createClient, serveTools, type ServedTool } from "../../src/client/index.ts";
import { createProject } from "../e2e/project.ts";
import { startFleet } from "./fleet.ts";

function serve(client: Client, run: ServedTool["run"]) {
  const stopping = new AbortController();
  onTestFinished(() => stopping.abort());
  return {
    stop: () => stopping.abort(),
    ended: serveTools(client, { tools: { work: { run } }, signal: stopping.signal }),
  };
}

test("a result that was finished while the daemon was dead is not computed again", async () => {
  const project = createProject({ "workflows/one.json": { output: "{{.a}}", steps: [{ id: "a", tool: "work" }] } });
  const daemon = await project.serve();
  const client = createClient({ address: daemon.grpc, token: daemon.token });
  onTestFinished(() => client.close());
  const events = new EventEmitter();
  let calls = 0;
  serve(client, async () => {
    if (++calls === 1) events.emit("killed", await daemon.kill());
    return calls;
  });
  await daemon.prints(/worker connected/);
  const killed = once(events, "killed");
  await client.runs.startRun({ workflow: "one" }).catch(() => {});
  await killed;
  await project.serve("--grpc", daemon.grpc);
  const { runs } = await project.json("runs", "list");
  expect((await project.json("runs", "wait", runs[0].id)).output).toBe(1);
  expect(calls).toBe(1);
});

test("a Node worker takes and gives 6 MiB, reports, fails and hears of cancellation", async () => {
  const fleet = await startFleet();
  const events = new EventEmitter();
  serve(await fleet.dial("node"), async (input, ctx) => {
    if (input === "fail") throw Object.assign(new Error("no"), { code: "mine", permanent: true });
    if (input === "hang") {
      events.emit("hanging");
      return events.emit("aborted", await once(ctx.signal, "abort"));
    }
    ctx.usage({ tokens: 3 });
    return input;
  });
  await fleet.connected(1);
  const large = await fleet.end(await fleet.start({}, "x".repeat(6 * 2 ** 20)));
  expect(large).toMatchObject({ outputRef: { size: 6 * 2 ** 20 + 2 }, usage: { tokens: 3 } });
  expect((await fleet.end(await fleet.start({}, "fail"))).error).toMatchObject({ code: "mine", permanent: true });

  const [hanging, aborted] = [once(events, "hanging"), once(events, "aborted")];
  const runId = await fleet.start({}, "hang");
  await hanging;
  await fleet.client.runs.cancelRun({ runId });
  await aborted;
});

test("a Node worker that is stopped finishes its call first", async () => {
  const fleet = await startFleet();
  const worker = serve(await fleet.dial("node"), async () => {
    worker.stop();
    await fleet.connected(0);
    return "finished";
  });
  await fleet.connected(1);
  const runId = await fleet.start();
  await worker.ended;
  expect((await fleet.end(runId)).output).toBe("finished");
});
