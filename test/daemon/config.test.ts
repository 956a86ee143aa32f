import { expect, test } from "vitest";
import { loadConfig } from "../../src/daemon/config.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import { createProject } from "../e2e/project.ts";

const load = (yaml: string, flags = {}, env = {}) =>
  loadConfig({ dir: createProject({ "regraft.yaml": yaml }).dir, ...flags }, env);

test("a file with no settings gives the defaults", () => {
  expect(load("\uFEFF# nothing yet\r\nplugins:\r\n")).toMatchObject({
    grpc: { host: "127.0.0.1", port: 7420 },
    http: { host: "127.0.0.1", port: 7421 },
    insecure: false,
    logLevel: "info",
    stopGrace: 30_000,
    limits: defaultLimits,
  });
});

test("every key is read", () => {
  const yaml = `grpc: 9000
http: "[::1]:9001"
insecure: true
log_level: debug
stop_grace: 1m
plugins: { text: { greeting: hello } }
default_budget: { usd: 2.5 }
limits: { value_bytes: 64MiB, run_nodes: 10 }`;
  expect(load(yaml)).toMatchObject({
    grpc: { host: "127.0.0.1", port: 9000 },
    http: { host: "::1", port: 9001 },
    insecure: true,
    logLevel: "debug",
    stopGrace: 60_000,
    pluginConfig: { text: { greeting: "hello" } },
    defaultBudget: { usd: 2.5 },
    limits: { ...defaultLimits, valueBytes: 64 * 2 ** 20, runNodes: 10 },
  });
});

test("a flag beats a variable, which beats the file", () => {
  const env = { REGRAFT_GRPC: "localhost:2", REGRAFT_HTTP: ":2", REGRAFT_INSECURE: "0", REGRAFT_LOG_LEVEL: "" };
  const config = load("grpc: 1\nhttp: 1\ninsecure: true\nlog_level: warn", { grpc: "127.0.0.1:3" }, env);
  expect(config).toMatchObject({
    grpc: { port: 3 },
    http: { host: "127.0.0.1", port: 2 },
    insecure: false,
    logLevel: "warn",
  });
});

test("every wrong key or value is named with its place and its fix", () => {
  const wrong = () => load("log_levl: info\nstop_grace: 30\nlimits:\n  value_bytes: lots\ngrpc: http://x:1\n");
  for (const part of [
    /regraft.yaml:1:1 .*\n.*"log_level"/,
    /:2:13 .*\n.*30s/,
    /:4:16 .*\n.*64MiB/,
    /:5:7 .*\n.*HOST:PORT/,
  ]) {
    expect(wrong).toThrow(part);
  }
  expect(() => load("", { logLevel: "loud" })).toThrow(/^--log-level must be one of/);
  expect(() => load("", {}, { REGRAFT_HTTP: "127.0.0.1:99999" })).toThrow(/^REGRAFT_HTTP must be an address/);
  expect(() => loadConfig({ dir: createProject({ "regraft.yml": "" }).dir }, {})).toThrow(/rename it to regraft.yaml/);
});
