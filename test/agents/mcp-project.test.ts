import fs from "node:fs";
import path from "node:path";
import { expect, test, vi } from "vitest";
import { readServer } from "../../src/definition/index.ts";
import { formatProblem } from "../../src/model/errors.ts";
import { defaultLimits } from "../../src/model/limits.ts";
import { folder, nextChange, settle } from "../catalog/folder.ts";
import { createProject } from "../e2e/project.ts";
import { filesystem, fixture } from "./mcp-servers.ts";
import { lastText, mockModel } from "./mock-model.ts";

const step = (tool: string, fields = {}) => ({ output: "{{.a}}", steps: [{ id: "a", tool, ...fields }] });
const patiently = { timeout: 5000 };

/** A killed process may stay in the table until something reaps it. */
const isRunning = (pid: string) =>
  fs.existsSync(`/proc/${pid}`) && !/\) Z /.test(fs.readFileSync(`/proc/${pid}/stat`, "utf8"));

test("with no daemon, a server that was just dropped in serves steps and scripts", async () => {
  const p = createProject({
    "data/note.txt": "hello",
    "plugins/fs.mcp.yaml": { command: [...filesystem, "."], cwd: "data" },
    "workflows/outside.json": step("fs.read_text_file", { input: { path: "../plugins/fs.mcp.yaml" } }),
    "workflows/read.ts": `export default { name: "read", run: (path, ctx) => ctx.tool("fs.read_text_file", { path }) };`,
  });
  expect((await p.json("run", "read", "--input", "note.txt")).output).toEqual({ content: "hello" });
  expect((await p.json("run", "outside")).error.message).toContain("Access denied");
  const { plugins } = await p.json("plugins");
  expect(plugins.find(({ name }: any) => name === "fs.mcp").offers).toContainEqual(
    expect.objectContaining({
      name: "fs.write_file",
      description: expect.stringContaining("file"),
      inputSchemaJson: expect.stringContaining('"content"'),
    }),
  );
});

test("a profile's agent calls a server's tools, and its parent's rule holds a write", async () => {
  const mock = await mockModel((request, count) => {
    if (count === 1) return { calls: [{ name: "fs_write_file", input: { path: "out.txt", content: "written" } }] };
    return JSON.stringify({ said: lastText(request) });
  });
  const p = createProject({
    "regraft.yaml": mock.config,
    "data/.keep": "",
    "plugins/fs.mcp.yaml": { command: [...filesystem, "data"] },
    "plugins/careful.agent.yaml": "approve: [{ tool: fs.write_file }]\nschema: { required: [said] }",
    "plugins/scribe.agent.yaml": "extends: careful\nallowed_tools: fs.*\napprove: []\ntemperature: 0.5",
    "workflows/w.json": { output: "{{.a.said}}", steps: [{ id: "a", agent_type: "scribe", input: "write" }] },
  });
  const { id, status } = await p.json("run", "w");
  expect([status, fs.existsSync(path.join(p.dir, "data/out.txt"))]).toEqual(["RUN_STATUS_WAITING", false]);
  const { interrupts } = await p.json("interrupts", "--run", id);
  expect((await p.cli(["approve", interrupts[0].id])).stdout).toContain("Successfully wrote");
  expect([p.read("data/out.txt"), mock.requests[0]?.temperature]).toEqual(["written", 0.5]);
});

test("a server's secret is never stored, and the server ends with a daemon that is killed", async () => {
  const p = createProject({
    "plugins/s.mcp.yml": { command: [...fixture, "stay"], env: { TOKEN: "{{.secrets.TOKEN}}" } },
    "workflows/pid.json": step("s.pid"),
    "workflows/leak.json": step("s.leak"),
    "workflows/once.json": step("s.die", { at_most_once: true, retry_policy: { max_attempts: 3 } }),
  });
  expect((await p.cli(["run", "pid"])).stderr).toMatch(/"s.pid", which is unknown.*\n.*there is no secret "TOKEN"/);
  p.env.REGRAFT_SECRET_TOKEN = "a-long-secret";
  const daemon = await p.serve();
  expect((await p.json("run", "leak")).error.message).toBe("refused [secret]");
  expect((await p.json("run", "once")).error.code).toBe("outcome_unknown");
  const { output: pid } = await p.json("run", "pid");
  expect(isRunning(pid)).toBe(true);
  const { text } = await daemon.kill();
  await vi.waitFor(() => expect(isRunning(pid)).toBe(false), patiently);
  const stored = fs
    .readdirSync(path.join(p.dir, ".regraft"), { withFileTypes: true })
    .filter((entry) => entry.isFile());
  const kept = stored.map(({ name }) => p.read(`.regraft/${name}`)).join();
  expect(kept).toContain("{{.secrets.TOKEN}}");
  expect(kept + text).not.toContain("a-long-secret");
});

test("the catalog starts no known server, waits for no silent one, and keeps its tools", async () => {
  const f = await folder({
    "plugins/s.mcp.yaml": JSON.stringify({ command: fixture }),
    "workflows/other.json": JSON.stringify(step("echo")),
    "workflows/misspelt.json": JSON.stringify(step("ecko")),
  });
  const starts = () => fs.readFileSync(f.at("heard.log"), "utf8").match(/started/g)?.length;
  await settle();
  let { catalog } = await f.open();
  await nextChange(catalog, { name: "s.mcp", type: "loaded" });
  ({ catalog } = await f.open());
  await catalog.awaitTools();
  expect([catalog.offer("tool", "s.grow")?.name, starts()]).toEqual(["s.grow", 1]);

  f.write("mute", "");
  f.write("plugins/s.mcp.yaml", JSON.stringify({ command: [...fixture, "changed"] }));
  ({ catalog } = await f.open());
  await catalog.awaitTools({ workflow: catalog.workflow("other")!, lacking: false });
  await catalog.awaitTools({ workflow: catalog.workflow("misspelt")!, lacking: true });
  const waiting = catalog.awaitTools();
  f.clock.advance(10_000);
  await waiting;
  expect(catalog.problems("plugin")).toMatchObject([{ message: expect.stringContaining("has not listed") }]);
  expect(catalog.offer("tool", "s.grow")).toBeDefined();
});

test("a server that failed is asked again for a listing, and the catalog follows its tools", async () => {
  const f = await folder({ "plugins/s.mcp.yaml": JSON.stringify({ command: fixture, cwd: "later" }) });
  const { catalog, host } = await f.open();
  await catalog.awaitTools();
  expect(catalog.problems("plugin")).toMatchObject([{ message: expect.stringContaining("there is no folder") }]);
  f.write("later/.keep", "");
  await catalog.awaitTools();
  expect(catalog.problems("plugin")).toEqual([]);

  const changed = nextChange(catalog, { name: "s.mcp", type: "loaded" });
  const ids = { runId: "r", stepId: "a", attempt: 1, idempotencyKey: "k", input: "null" };
  host.call({ ...ids, code: catalog.offer("tool", "s.grow")!.code, kind: "tool", name: "s.grow" }, {
    ended() {},
  } as never);
  await changed;
  expect(catalog.offer("tool", "s.grown")).toBeDefined();
});

test("validate knows profiles and servers, and starts none", async () => {
  const p = createProject({
    "plugins/s.mcp.yaml": { command: fixture },
    "plugins/base.agent.yaml": "tools: [s.pid, htpp, s.p*, ex*, zz*]",
    "plugins/child.agent.yaml": "extends: base",
    "plugins/orphan.agent.yaml": "extends: bass",
    "plugins/notes.yml": "a: 1",
    "workflows/w.json": {
      steps: [
        { id: "a", tool: "s.pid" },
        { id: "b", agent_type: "child" },
      ],
    },
  });
  const { code, stdout } = await p.cli(["validate"]);
  expect(stdout.split("\n").filter((line) => /^\S/.test(line))).toEqual([
    'plugins/base.agent.yaml:1:16  warning: the profile names the unknown tool "htpp"',
    'plugins/base.agent.yaml:1:33  warning: the profile names the unknown tool "zz*"',
    "plugins/notes.yml  warning: this YAML file is not loaded",
    'plugins/orphan.agent.yaml:1:10  extends the unknown profile "bass"',
  ]);
  expect([code, fs.existsSync(path.join(p.dir, "heard.log"))]).toEqual([2, false]);
  expect((await p.cli(["validate", "plugins/child.agent.yaml"])).code).toBe(0);
});

const read = (text: string) => readServer({ file: "s.mcp.yaml", text }, defaultLimits);

test("a server's command may be split as other clients split it", () => {
  expect(read("command: npx\r\nargs: [-y, 1.10]\r\nenv: { PORT: 007 }\r\ncwd:").value).toEqual({
    command: ["npx", "-y", "1.10"],
    cwd: ".",
    env: { PORT: "007" },
  });
});

test.each([
  ["comand: [a]", /1:1 {2}unknown key "comand"\n {2}did you mean "command"/],
  ["env: {}", /needs one of command, url/],
  ["command: npx -y a", /1:10 .*\n.*\["npx","-y","a"\]/],
  ["command: a\nheaders: {}", /2:1 {2}command and headers cannot go together/],
  ["url: localhost:3000", /1:6 {2}url is not an HTTP address/],
  ["url: http://a:b@localhost/", /holds a login/],
  ["command: [a, '{{.secrets.K}}']", /1:14 {2}command cannot read a secret\n {2}put it in env/],
  ["command: a\nenv: { K: '{{.input}}' }", /2:11 {2}only secrets can be read here/],
  ["command: a\nenv: { K: '${K}' }", /2:11 {2}warning: \$\{…\} is sent as it is/],
  ["command: a\nenv: { K: }", /K is empty/],
])("the server %j is told what is wrong", (text, message) => {
  expect(read(text).problems.map(formatProblem)).toEqual([expect.stringMatching(message)]);
});
