import path from "node:path";
import { expect, test } from "vitest";
import { createClient } from "../../src/client/index.ts";
import { collect, parkRun, refusalOf, serveFiles, serveProject } from "../api/served.ts";
import { createProject } from "../e2e/project.ts";

test("a daemon that is not there is unavailable, by its address", async () => {
  const address = `unix:${path.join(createProject().dir, "none.sock")}`;
  const client = createClient({ address });
  const unavailable = { status: "unavailable", code: "unavailable", message: expect.stringContaining(address) };
  expect(await refusalOf(client.admin.getStatus({}))).toMatchObject(unavailable);
  expect(await refusalOf(collect(client.events.streamEvents({})))).toMatchObject(unavailable);
  client.close();
});

test("a URL is refused as an address, with the right form", () => {
  expect(() => createClient({ address: "http://127.0.0.1:7420" })).toThrow(/write host:port/);
});

test("a signal, or closing the client, cancels a call and leaves its run alone", async () => {
  const { client, dial, adminToken } = await serveFiles();
  const runId = await parkRun(client);
  const other = dial(`${adminToken}\n`);
  const abort = new AbortController();
  const { signal } = abort;
  const calls = [
    other.runs.waitRun({ runId }, { signal }),
    collect(other.events.streamEvents({ runId }, { signal })),
  ].map(refusalOf);
  const last = refusalOf(other.runs.waitRun({ runId }));
  await other.runs.getRun({ runId });
  abort.abort();
  expect(await Promise.all(calls)).toMatchObject([{ status: "cancelled" }, { status: "cancelled" }]);
  other.close();
  expect(await last).toMatchObject({ status: "cancelled" });
  expect((await client.runs.getRun({ runId })).run?.needsAttention).toBe(true);
});

test("a stop ends waits and streams as unavailable, and the same client reaches the next daemon", async () => {
  const { client, stop, project } = await serveFiles();
  const runId = await parkRun(client);
  const calls = [client.runs.waitRun({ runId }), collect(client.events.streamEvents({ runId }))].map(refusalOf);
  await client.runs.getRun({ runId });
  await stop();
  expect(await Promise.all(calls)).toMatchObject([{ status: "unavailable" }, { status: "unavailable" }]);
  await serveProject(project);
  await expect.poll(async () => (await client.runs.getRun({ runId })).run?.id, { timeout: 10_000 }).toBe(runId);
});
