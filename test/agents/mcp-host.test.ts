import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { describe, expect, onTestFinished, test, vi } from "vitest";
import { createHost } from "../../src/host/create-host.ts";
import type { Outcome } from "../../src/model/calls.ts";
import { systemClock } from "../../src/model/clock.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import { silentLogger } from "../../src/model/logger.ts";
import type { McpAddress } from "../../src/model/mcp.ts";
import { exists } from "../../src/host/process/groups.ts";
import { repository } from "../e2e/project.ts";
import { everything, everythingOverHttp, fixture } from "./mcp-servers.ts";

const stdio = (command: string[], env = {}): McpAddress => ({ command, cwd: ".", env });
const headers = { authorization: "Bearer {{.secrets.TOKEN}}" };
const patiently = { timeout: 5000 };

function serve(address: McpAddress, patience = {}) {
  const dir = fs.mkdtempSync(path.join(os.tmpdir(), "regraft-mcp-"));
  const secrets: Record<string, string> = { TOKEN: "first-secret" };
  const logs: string[] = [];
  const logger = { ...silentLogger, info: (_: object, line: string) => void logs.push(line) };
  const host = createHost({
    cacheDir: dir,
    workDir: dir,
    pluginConfig: {},
    limits: defaultLimits,
    clock: systemClock,
    loadBundle: async () => undefined,
    secret: (name) => secrets[name]!,
    logger,
    patience,
  });
  onTestFinished(async () => {
    await host.close();
    fs.rmSync(dir, { recursive: true });
  });
  const lists: string[][] = [];
  const list = host.serve({ name: "s", code: "c", address }, [], (tools) => lists.push(tools.map(({ name }) => name)));

  function start(tool: string, input: unknown = null) {
    const progress: string[] = [];
    let ended!: (outcome: Outcome) => void;
    const outcome = new Promise<Outcome>((resolve) => (ended = resolve));
    const ids = { runId: "r", stepId: "a", attempt: 1, idempotencyKey: String(Math.random()) };
    const request = { ...ids, code: "c", kind: "tool", name: `s.${tool}`, input: JSON.stringify(input) } as const;
    const call = host.call(request, { ended, progress: (text: string) => progress.push(text) } as never);
    const result = outcome.then((end: any) => end.fault ?? JSON.parse(end.output));
    return { result, progress, abort: () => call.abort("timed out") };
  }
  const call = (tool: string, input?: unknown) => start(tool, input).result;
  const heard = () => fs.readFileSync(path.join(dir, "heard.log"), "utf8");
  return { dir, host, secrets, logs, lists, list, start, call, heard };
}

describe.each(["stdio", "HTTP"])("the reference server over %s", (transport) => {
  test("gives text, structured content, files, errors and progress", async () => {
    const s = serve(
      transport === "stdio" ? stdio(everything) : { ...(await everythingOverHttp("first-secret")), headers },
    );
    await s.list();
    expect(await s.call("echo", { message: "{{.secrets.TOKEN}}" })).toBe("Echo: {{.secrets.TOKEN}}");
    expect(await s.call("get-structured-content", { location: "Chicago" })).toHaveProperty("humidity");
    expect(await s.call("get-tiny-image")).toEqual({
      text: expect.stringContaining("image"),
      files: [{ file: expect.stringMatching(/^data:image\/png;base64,iVBOR/), media_type: "image/png" }],
    });
    expect(await s.call("get-sum", { a: "x" })).toMatchObject({
      code: "tool_failed",
      message: expect.stringContaining("expected number"),
    });
    expect(await s.call("echo", "text")).toMatchObject({ code: "invalid_input", permanent: true });
    const long = s.start("trigger-long-running-operation", { duration: 0.3, steps: 3 });
    expect(await long.result).toContain("completed");
    expect(long.progress.slice(0, 2)).toEqual(["1 of 3", "2 of 3"]);
  });
});

describe("a server on stdio", () => {
  test("gets its own variables and none of the daemon's", async () => {
    vi.stubEnv("OPENAI_API_KEY", "the-daemons-key");
    onTestFinished(() => void vi.unstubAllEnvs());
    const s = serve(stdio(everything, { TOKEN: "x {{.secrets.TOKEN}}", SHOUTED: "{{ secrets.TOKEN.upperAscii() }}" }));
    await s.list();
    const env = JSON.parse(await s.call("get-env"));
    expect(env).toMatchObject({ TOKEN: "x [secret]", SHOUTED: "[secret]", PATH: process.env.PATH });
    expect(env).not.toHaveProperty("OPENAI_API_KEY");
  });

  test("is listed page by page, and again when its tools change", async () => {
    const s = serve(stdio(fixture));
    await s.list();
    expect(s.lists).toEqual([["pid", "leak", "hang", "spin", "die", "grow"]]);
    await s.call("grow");
    await vi.waitFor(() => expect(s.lists.at(-1)).toContain("grown"), patiently);
    expect(await s.call("grown")).toBe("new");
  });

  test("that dies leaves its calls with an unknown outcome, and starts again", async () => {
    const s = serve(stdio(fixture));
    await s.list();
    const first = await s.call("pid");
    const faults = await Promise.all([s.call("hang"), s.call("die")]);
    const message = expect.stringMatching(/^MCP server "s" exited with code 7, after printing:\n.*\nout of luck/);
    for (const fault of faults) expect(fault).toMatchObject({ code: "crashed", outcomeUnknown: true, message });
    const again = await Promise.all([s.call("pid"), s.call("pid")]);
    expect(new Set([first, ...again]).size).toBe(2);
  });

  test("has its secrets masked, and is replaced when one changes", async () => {
    const s = serve(stdio(fixture, { TOKEN: "{{.secrets.TOKEN}}" }));
    await s.list();
    const first = await s.call("pid");
    s.secrets.TOKEN = "second-secret";
    expect(await s.call("leak")).toMatchObject({ message: "refused [secret]" });
    expect(s.logs).toEqual(["token [secret]", "token [secret]"]);
    await vi.waitFor(() => expect(exists(Number(first))).toBe(false), patiently);
  });

  test("has as long as the step allows, and hears of an abort", async () => {
    const s = serve(stdio(fixture));
    await s.list();
    vi.useFakeTimers({ toFake: ["setTimeout", "clearTimeout"] });
    onTestFinished(() => void vi.useRealTimers());
    const hanging = s.start("hang");
    await vi.waitFor(() => expect(s.heard()).toContain("hanging"), patiently);
    await vi.advanceTimersByTimeAsync(3_600_000);
    vi.useRealTimers();
    await s.call("pid");
    expect(s.heard()).not.toContain("cancelled");
    hanging.abort();
    await vi.waitFor(() => expect(s.heard()).toContain("cancelled"), patiently);
  });

  test("that is stuck in an aborted call is replaced", async () => {
    const s = serve(stdio(fixture), { consult: 50 });
    await s.list();
    const first = await s.call("pid");
    const spinning = s.start("spin");
    await vi.waitFor(() => expect(s.heard()).toContain("spinning"), patiently);
    spinning.abort();
    await vi.waitFor(() => expect(exists(Number(first))).toBe(false), patiently);
    expect(await s.call("pid")).toMatch(/^\d+$/);
  });

  test("that speaks only the protocol with no handshake is used too", async () => {
    const source = `
      import { McpServer } from "@modelcontextprotocol/server";
      import { serveStdio } from "@modelcontextprotocol/server/stdio";
      serveStdio(() => {
        const server = new McpServer({ name: "new", version: "1" });
        server.registerTool("hi", {}, () => ({ content: [{ type: "text", text: "hello" }] }));
        return server;
      }, { legacy: "reject" });`;
    const s = serve({ command: [process.execPath, "--input-type=module", "-e", source], cwd: repository, env: {} });
    await s.list();
    expect(await s.call("hi")).toBe("hello");
  });

  test.each([
    [
      stdio(["no-such-program"]),
      /did not start: it exited with code 127, after printing:\n.*no-such-program.*not found/,
    ],
    [{ ...stdio(fixture), cwd: "absent" }, /did not start: there is no folder .*absent/],
    [stdio(["sleep", "20"]), /did not start: it gave no answer in 300ms/],
  ])("says why it did not start (%#)", async (address, message) => {
    await expect(serve(address, { server: 300 }).list()).rejects.toThrow(message);
  });
});

describe("a server over HTTP", () => {
  test("gets a new session when it has forgotten one, and is told when the session ends", async () => {
    const { url, sessions } = await everythingOverHttp("first-secret");
    const s = serve({ url, headers });
    await s.list();
    sessions.clear();
    expect(await s.call("echo", { message: "again" })).toBe("Echo: again");
    expect(sessions.size).toBe(1);
    await s.host.close();
    expect(sessions.size).toBe(0);
  });

  test("that refuses the token fails for good, with the token masked", async () => {
    const s = serve({ url: (await everythingOverHttp("another")).url, headers });
    const message = expect.stringContaining("HTTP 401 (not Bearer [secret]); check its headers");
    await expect(s.list()).rejects.toMatchObject({ permanent: true, message });
  });

  test("that goes away leaves a call with an unknown outcome, and the next with none", async () => {
    const { url, stop } = await everythingOverHttp("first-secret");
    const s = serve({ url, headers });
    await s.list();
    const long = s.start("trigger-long-running-operation", { duration: 3, steps: 60 });
    await vi.waitFor(() => expect(long.progress).not.toEqual([]), patiently);
    stop();
    expect(await long.result).toMatchObject({ code: "crashed", outcomeUnknown: true });
    const next = await s.call("echo", { message: "" });
    expect(next).toMatchObject({ code: "unavailable", message: expect.stringContaining("ECONNREFUSED") });
    expect(next).not.toHaveProperty("outcomeUnknown");
  });
});
