import { expect, test } from "vitest";
import { serveFiles } from "../api/served.ts";
import { busyDaemon } from "./busy.ts";

async function scrape({ request }) {
  const text = await (await request("/metrics")).text();
  return Object.fromEntries(
    Array.from(text.matchAll(/^(\w\S*) (\S+)$/gm), ([, series, value]) => [series, Number(value)]),
  );
}

test("the metrics say what has happened and what is waiting", async () => {
  const figures = await scrape(await busyDaemon());
  expect(figures).toMatchObject({
    'regraft_runs_started_total{workflow="echo"}': 2,
    'regraft_runs_ended_total{workflow="echo",status="completed"}': 2,
    'regraft_runs_ended_total{workflow="echo",status="failed"}': 0,
    'regraft_runs_ended_total{workflow="bad",status="failed"}': 1,
    'regraft_run_duration_seconds_count{workflow="echo"}': 2,
    'regraft_attempts_total{tool="exec",outcome="failed"}': 2,
    'regraft_attempt_duration_seconds_count{tool="model"}': 1,
    'regraft_tokens_total{workflow="ask"}': 40,
    'regraft_cost_usd_total{workflow="ask"}': 0.05,
    'regraft_runs{status="waiting"}': 2,
    'regraft_runs{status="queued"}': 1,
    regraft_open_interrupts: 1,
    regraft_awaited_permits: 1,
    regraft_commit_failures_total: 0,
    regraft_store_up: 1,
  });
  for (const name of ["regraft_commit_duration_seconds_count", "regraft_store_size_bytes", "process_cpu_seconds_total"])
    expect(figures[name], name).toBeGreaterThan(0);
});

test("a scrape needs a token that may read runs", async () => {
  const { client, request } = await serveFiles();
  const tokenOf = async (name, scope) => (await client.admin.createToken({ name, scopes: [scope] })).token;
  const tokens = ["", await tokenOf("a", "runs:write"), await tokenOf("b", "runs:read")];
  const statuses = await Promise.all(tokens.map(async (token) => (await request("/metrics", { token })).status));
  expect(statuses).toEqual([401, 403, 200]);
});

test("workflows past the first 200 share one label", async () => {
  const served = await serveFiles();
  const runs = Array.from({ length: 205 }, (_, index) => ({
    source: { file: `w${index}`, form: { case: "text", value: "steps: [{ id: a, tool: echo }]" } as const },
    wait: true,
  }));
  await served.client.runs.startRuns({ runs });
  const figures = await scrape(served);
  expect(Object.keys(figures).filter((series) => series.startsWith("regraft_runs_started_total"))).toHaveLength(201);
  expect(figures['regraft_runs_started_total{workflow="(other)"}']).toBe(5);
});
