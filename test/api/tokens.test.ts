import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createManualClock } from "../../src/model/clock.ts";
import { collect, parkRun, refusalOf, serveFiles, serveProject } from "./served.ts";

const reader = { name: "reader", scopes: ["runs:read"] };

test("tokens and admin.token outlive a restart, and only hashes are stored", async () => {
  const first = await serveFiles();
  const { token } = await first.client.admin.createToken({ ...reader, groups: ["leads"] });
  await first.stop();
  const data = path.join(first.project.dir, ".regraft");
  expect(fs.statSync(path.join(data, "admin.token")).mode & 0o777).toBe(0o600);
  const stored = fs.readFileSync(path.join(data, "regraft.db"), "latin1");
  expect([stored.includes("leads"), stored.includes(token), stored.includes(first.adminToken)]).toEqual([
    true,
    false,
    false,
  ]);

  const { dial, client } = await serveProject(first.project);
  expect((await dial(token).admin.getStatus({})).caller).toMatchObject({ ...reader, groups: ["leads"] });
  expect((await dial(first.adminToken).admin.getStatus({})).caller?.name).toBe("admin");
  expect((await client.admin.listTokens({})).tokens.map(({ name }) => name)).toEqual(["reader"]);
});

test("no word can be both a token's name and a group, or pose as the owner", async () => {
  const { client } = await serveFiles();
  await client.admin.createToken({ ...reader, groups: ["leads"] });
  const refused = async (fields: object) =>
    (await refusalOf(client.admin.createToken({ ...reader, name: "x", ...fields }))).message;
  expect(await refused({ name: "Leads" })).toMatch(/both a token and a group/);
  expect(await refused({ groups: ["reader"] })).toMatch(/both a token and a group/);
  expect(await refused({ groups: ["x"] })).toMatch(/both a token and a group/);
  expect(await refused({ name: "admin" })).toMatch(/reserved/);
  expect(await refused({ groups: ["admin"] })).toMatch(/reserved/);
  expect(await refused({ name: "reader" })).toMatch(/already/);
  expect(await refused({ scopes: ["run:read"] })).toMatch(/did you mean "runs:read"/);
  expect(await refused({ scopes: [] })).toMatch(/at least one scope/);
  expect(await refused({ expiresIn: "30" })).toMatch(/30d/);

  const race = [{ name: "ops" }, { name: "y", groups: ["ops"] }].map((fields) =>
    client.admin.createToken({ ...reader, ...fields }),
  );
  expect((await Promise.allSettled(race)).map(({ status }) => status).toSorted()).toEqual(["fulfilled", "rejected"]);
});

test.for(["revoked", "expired"])("a token that is %s loses its open calls and streams", async (fate) => {
  const clock = createManualClock();
  const { client, dial, request } = await serveFiles({}, clock);
  const { token } = await client.admin.createToken({ ...reader, expiresIn: "10s" });
  const runId = await parkRun(client);
  const holder = dial(token);
  const wait = refusalOf(holder.runs.waitRun({ runId }));
  const stream = refusalOf(collect(holder.events.streamEvents({ runId })));
  const sse = await request(`/v1/script-workflow-runs/${runId}/events`, { token });
  await holder.runs.getRun({ runId });

  if (fate === "revoked") await client.admin.revokeToken({ name: "reader" });
  else clock.advance(10_000);

  const ended = { status: "unauthenticated", message: expect.stringContaining(fate) };
  expect(await wait).toMatchObject(ended);
  expect(await stream).toMatchObject(ended);
  expect(await sse.text()).toMatch(/event: error\ndata: .*unauthenticated/);
  expect(await refusalOf(holder.runs.getRun({ runId }))).toMatchObject(ended);
});
