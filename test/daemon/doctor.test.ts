import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { expect, onTestFinished, test } from "vitest";
import { judgeSpace } from "../../src/daemon/doctor/data.ts";
import { checkNode } from "../../src/daemon/doctor/machine.ts";
import { keyVariables } from "../../src/model/models.ts";
import { lockDataFolder } from "../../src/store/data-folder.ts";
import { connect } from "../../src/store/sqlite/driver.ts";
import { createProject } from "../e2e/project.ts";
import { selfSigned } from "./certificates.ts";

const freePorts = "grpc: 0\nhttp: 0\n";
const sound = { "regraft.yaml": freePorts, "workflows/w.json": { steps: [{ id: "a", tool: "echo" }] } };

async function doctor(project, ...args) {
  const env = Object.fromEntries(keyVariables.map((name) => [name, ""]));
  const { code, stdout } = await project.cli(["doctor", "--json", ...args], { env });
  const { healthy, findings } = JSON.parse(stdout);
  expect(code).toBe(healthy ? 0 : 1);
  // How full this machine's disk is does not matter here.
  const trouble = findings.filter(({ status, check }) => /warning|failed/.test(status) && check !== "disk");
  return { healthy, trouble: trouble.map(({ status, check, message }) => `${status} ${check}: ${message}`) };
}

const matching = (...patterns) => patterns.map((pattern) => expect.stringMatching(pattern));
const noDaemon = /^warning daemon: no daemon is running/;

const contents = (dir) =>
  fs
    .readdirSync(dir, { recursive: true, encoding: "utf8" })
    .map((name) => [name, fs.statSync(path.join(dir, name)).mtimeMs]);

test("a sound project passes, and is left as it was, with a store or without", async () => {
  const project = createProject(sound);
  for (const prepare of [async () => {}, () => project.cli(["run", "w"])]) {
    await prepare();
    const before = contents(project.dir);
    expect(await doctor(project)).toEqual({ healthy: true, trouble: matching(noDaemon) });
    expect(contents(project.dir)).toEqual(before);
  }
  expect((await doctor(project, "--strict")).healthy).toBe(false);
});

test("it knows a daemon's own secrets and workflows, and tells of a broken file once", async () => {
  const project = createProject({
    ...sound,
    "workflows/s.json": { steps: [{ id: "a", tool: "echo", input: "{{.secrets.KEY}}" }] },
  });
  project.write("workflows/bad.yaml", "steps: 3");
  project.write("workflows/typo.json", { steps: [{ id: "a", tool: "ecko" }] });
  project.env.REGRAFT_SECRET_KEY = "a-long-secret";
  await project.serve();
  delete project.env.REGRAFT_SECRET_KEY;
  await project.cli(["workflows", "register", project.write("kept.json", sound["workflows/w.json"])]);
  project.write("workflows/outer.json", { steps: [{ id: "a", workflow: "kept" }] });
  expect((await doctor(project)).trouble).toEqual(
    matching(/^failed files: workflows\/bad.yaml:1/, /^warning files: .*unknown tool "ecko"/),
  );
});

test("each fault is named, and none hides another", async () => {
  const taken = net.createServer().listen(0, "127.0.0.1");
  onTestFinished(() => void taken.close());
  await once(taken, "listening");
  const { cert, key } = selfSigned({ days: 3 });
  const project = createProject({
    "regraft.yaml": `grpc: 0\nhttp: ${(taken.address() as net.AddressInfo).port}\ntls_cert: cert\ntls_key: key
providers: { work: { type: openai, secret: WORK_KEY }, local: { type: openai-compatible, base_url: "http://127.0.0.1:1/v1" } }`,
    cert,
    key,
    "plugins/server.mcp.yaml": `command: ["true"]\nenv: { TOKEN: "{{.secrets.MCP_TOKEN}}" }`,
    "plugins/writer.agent.yaml": "model: anthropic/any",
    "workflows/w.json": {
      triggers: [{ webhook: { path: "in", verify: "github", secret: "HOOK" } }],
      steps: [
        { id: "a", tool: "ecko", input: "{{.secrets.STEP_KEY}}" },
        { id: "b", tool: "model", input: { prompt: "hi", model: "absent/m" } },
      ],
    },
    ".regraft/regraft.db": "not a database, ".repeat(100),
  });
  const lock = await lockDataFolder(project.dir);
  onTestFinished(() => lock.release());
  fs.chmodSync(path.join(project.dir, "plugins"), 0o777);
  expect(await doctor(project)).toEqual({
    healthy: false,
    trouble: matching(
      /^warning permissions: any user can change .*plugins/,
      /^failed daemon: a process holds the data folder/,
      /^failed store: .*regraft.db.*regraft restore/s,
      /^warning files: .*unknown tool "ecko"/,
      /^failed secrets: workflows\/w.json needs the secret HOOK/,
      /^failed secrets: workflows\/w.json needs the secret STEP_KEY/,
      /^failed secrets: plugins\/server.mcp.yaml needs the secret MCP_TOKEN/,
      /^failed models: workflows\/w.json names the unknown provider "absent"/,
      /^failed models: plugins\/writer.agent.yaml .* ANTHROPIC_API_KEY/,
      /^failed models: regraft.yaml .* WORK_KEY/,
      /^failed ports: .*another program is using that port/,
      /^warning certificate: the certificate expires at/,
    ),
  });
});

test("a wrong configuration, a later release's store and a damaged one are found", async () => {
  const project = createProject(sound);
  await project.cli(["run", "w"]);
  const file = path.join(project.dir, ".regraft/regraft.db");
  const whole = fs.readFileSync(file);
  project.write("regraft.yaml", "log_levl: info");
  fs.writeFileSync(file, Buffer.from(whole).fill(0xff, whole.length - 8192));
  expect((await doctor(project)).trouble).toEqual(
    matching(/^failed configuration: .*log_levl/, noDaemon, /^failed store/),
  );

  fs.writeFileSync(file, whole);
  const db = connect(file);
  db.exec("PRAGMA user_version = 999");
  db.close();
  expect((await doctor(project)).trouble.at(-1)).toMatch(/^failed store: .*schema version 999.*upgrade Regraft/s);
});

test("versions and free space are judged at their bounds", () => {
  expect(["20.9.0", "20.18.3", "20.19.0", "100.0.0"].map((version) => checkNode(version).status)).toEqual([
    "failed",
    "failed",
    "ok",
    "ok",
  ]);
  expect([1e7, 2e9, 4e9].map((free) => judgeSpace(free, 3e9).status)).toEqual(["failed", "warning", "ok"]);
});

test.runIf(process.geteuid?.() === 0)(
  "root does not open another user's data, and checks it as that user",
  async () => {
    const project = createProject({ ...sound, ".regraft/admin.token": "" });
    fs.chmodSync(project.dir, 0o755);
    fs.chmodSync(path.join(project.dir, ".regraft"), 0o700);
    fs.chownSync(path.join(project.dir, ".regraft"), 65_534, 65_534);
    expect(await project.cli(["run", "w"])).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("sudo -u '#65534'"),
    });
    expect((await doctor(project)).trouble[0]).toMatch(/^failed permissions: this user cannot write to .*admin.token/);
  },
);
