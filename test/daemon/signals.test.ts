import { once } from "node:events";
import http2 from "node:http2";
import { expect, onTestFinished, test } from "vitest";
import { createProject } from "../e2e/project.ts";

/** `hold` says that it has begun, and ends when the file `go` appears. */
const files = {
  "plugins/hold.mjs": `import fs from "node:fs"; import { setTimeout } from "node:timers/promises";
    export default { name: "hold", tools: { hold: { async run(_, ctx) {
      ctx.log("holding"); while (!fs.existsSync(new URL("../go", import.meta.url))) await setTimeout(10); return "held"; } } } };`,
  "workflows/w.json": {
    output: "{{.b}}",
    steps: [
      { id: "a", tool: "hold", at_most_once: true },
      { id: "b", tool: "echo", depends_on: ["a"] },
    ],
  },
};

async function holding() {
  const project = createProject(files);
  const daemon = await project.serve();
  const { id } = await project.json("run", "w", "--detach");
  await project.event(id, "step.log");
  return { project, daemon, id };
}

test("SIGTERM lets an attempt end, and exits with 0 though a client has gone silent", async () => {
  const { project, daemon, id } = await holding();
  const session = http2.connect(`http://${daemon.grpc}`).on("error", () => {});
  onTestFinished(() => session.destroy());
  const headers = { ":method": "POST", ":path": "/grpc.health.v1.Health/Watch", "content-type": "application/grpc" };
  await once(
    session
      .request(headers)
      .on("error", () => {})
      .end(Buffer.alloc(5)),
    "response",
  );

  const ended = daemon.kill("SIGTERM");
  await daemon.prints(/"msg":"stopping"/);
  expect([(await daemon.request("/readyz")).status, (await daemon.request("/healthz")).status]).toEqual([503, 200]);
  project.write("go", "");
  expect(await ended).toMatchObject({ code: 0, stderr: "" });
  await project.serve();
  expect(await project.json("runs", "wait", id)).toMatchObject({ output: "held" });
});

test("a second signal exits at once", async () => {
  const { daemon } = await holding();
  daemon.child.kill("SIGINT");
  await daemon.prints(/"msg":"stopping"/);
  expect(await daemon.kill("SIGINT")).toMatchObject({ code: 130 });
});

test("a second daemon names the first, SIGHUP rescans, and kill -9 leaves nothing in the way", async () => {
  const project = createProject();
  const daemon = await project.serve();
  const second = await project.cli(["serve", "--grpc", "0", "--http", "0"]);
  expect([second.code, second.text]).toEqual([
    1,
    expect.stringContaining(`a daemon (pid ${daemon.child.pid}) is already running`),
  ]);
  daemon.child.kill("SIGHUP");
  await daemon.prints(/"msg":"reloaded"/);
  await daemon.kill();
  expect((await project.serve()).token).toBe(daemon.token);
});
