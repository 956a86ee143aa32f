import { expect, onTestFinished, test } from "vitest";
import { createClient, fromValue } from "../../src/client/index.ts";
import { loadConfig } from "../../src/daemon/config.ts";
import { startDaemon } from "../../src/daemon/daemon.ts";
import { openLocal } from "../../src/daemon/index.ts";
import { silentLogger } from "../../src/model/logger.ts";
import { dataFolder } from "../../src/store/data-folder.ts";
import { serveFiles, serveProject, workflows } from "../api/served.ts";
import { createProject } from "../e2e/project.ts";

const start = (dir: string, flags = {}) =>
  startDaemon(loadConfig({ dir, grpc: "0", http: "0", ...flags }, {}), silentLogger);

test("listening beyond loopback is refused before anything is bound", async () => {
  await expect(start(createProject().dir, { http: "0.0.0.0:0" })).rejects.toThrow(/beyond loopback[^]*--insecure/);
});

test("a port in use is named, and the folder is left free", async () => {
  const { daemon } = await serveFiles();
  const project = createProject();
  await expect(start(project.dir, { grpc: daemon.grpc })).rejects.toThrow(
    /another program is using that port\n.*--grpc/,
  );
  expect((await (await serveProject(project)).request("/readyz")).status).toBe(200);
});

test("without a daemon, a command serves the socket itself", async () => {
  const { dir } = createProject(workflows);
  const local = await openLocal(dir);
  onTestFinished(() => local.close());
  const { run } = await local.client.runs.startRun({ workflow: "echo", inputJson: "7", wait: true });
  expect(fromValue(run?.output)).toBe(7);
  const other = createClient({ address: `unix:${dataFolder(dir).socket}` });
  onTestFinished(() => other.close());
  expect(await other.admin.getStatus({})).toMatchObject({ daemon: false });
  await expect(start(dir)).rejects.toThrow(/a regraft command \(pid \d+\) holds/);
});

test("a folder with a long, odd path is served", async () => {
  const project = createProject();
  for (const name of ["my 100% #1 é?", "x".repeat(150)]) {
    const dir = project.write(`${name}/regraft.yaml`, "").replace(/\/regraft.yaml$/, "");
    const local = await openLocal(dir);
    onTestFinished(() => local.close());
    expect((await local.client.admin.getStatus({})).pid).toBe(process.pid);
  }
});

test("a gate's notice links to a page that shows nothing of it", async () => {
  const interrupt = { message: "private words", notify: { tool: "echo", input: "{{ interrupt.url }}" } };
  const { client, daemon } = await serveFiles({
    "workflows/n.json": { steps: [{ id: "a", tool: "echo", interrupt }] },
  });
  const runId = (await client.runs.startRun({ workflow: "n" })).run!.id;
  let url = "";
  for await (const { event } of client.events.streamEvents({ runId })) {
    if (event?.payload.case !== "stepCompleted") continue;
    url = fromValue(event.payload.value.output?.value) as string;
    break;
  }
  const { id } = (await client.interrupts.listInterrupts({ runId })).interrupts[0]!;
  expect(url).toBe(`http://${daemon.http}/interrupts/${encodeURIComponent(id)}`);
  const page = await (await fetch(url)).text();
  expect([page.includes("regraft approve"), page.includes("private")]).toEqual([true, false]);
});
