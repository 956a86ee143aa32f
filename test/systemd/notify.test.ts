import { execFileSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { bin, createProject, type Project } from "../e2e/project.ts";

const manager = path.join(import.meta.dirname, "manager.py");
const serve = [process.execPath, bin, "serve", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"];

function supervise(project: Project, env = {}) {
  const args = [manager, path.join(project.dir, "notify"), ...serve];
  return project.spawn("python3", args, { WATCHDOG_USEC: "400000", ...env });
}

const pings = (text) => text.split("WATCHDOG=1").length - 1;

test("the manager hears of readiness, reloads and the stop, and the journal gets priorities", async () => {
  const project = createProject({ "regraft.yaml": "stop_grace: 2m" });
  const daemon = supervise(project);
  const [, http] = await daemon.prints(/notified \["READY=1", "STATUS=Serving gRPC on \S+ and HTTP on (\S+)"\]/);
  expect((await fetch(`http://${http}/readyz`)).status).toBe(200);
  expect(daemon.text()).toMatch(/^<6>ready grpc=127\.0\.0\.1:\d+ http=/m);

  project.write("regraft.yaml", "stop_grace: soon");
  daemon.child.kill("SIGHUP");
  await daemon.prints(/"RELOADING=1".*"READY=1", "STATUS=[^\n]*the last reload was refused: regraft.yaml:1/s);
  expect(daemon.text()).toMatch(/^<3>the reload was refused.*\n<3> {2}\w/m);

  const { code, text } = await daemon.kill("SIGTERM");
  expect(code).toBe(0);
  expect(text).toContain('"STOPPING=1", "EXTEND_TIMEOUT_USEC=140000000"');
  expect(text.split("\n").filter((line) => !/^(<\d>|notified |$)/.test(line))).toEqual([]);
});

test("a start that fails is an error in the journal, exits with 2 and is never ready", async () => {
  const { code, text } = await supervise(createProject({ "regraft.yaml": "log_levl: info" })).ended;
  expect([code, text]).toEqual([2, '<3>regraft.yaml:1:1  unknown key "log_levl"\n<3>  did you mean "log_level"?\n']);
});

test("the watchdog's pings stop while the main thread is stuck", async () => {
  const project = createProject({
    "stick.cjs": `const fs = require("node:fs");
      process.on("SIGUSR2", () => {
        fs.writeSync(1, "stuck\\n");
        for (const until = Date.now() + 3000; Date.now() < until; );
        fs.writeSync(1, "free\\n");
      });`,
  });
  const daemon = supervise(project, { NODE_OPTIONS: `--require ${project.dir}/stick.cjs` });
  await daemon.prints(/READY=1(.*?WATCHDOG=1){3}/s);
  daemon.child.kill("SIGUSR2");
  const [, whileStuck] = await daemon.prints(/stuck\n(.*)free\n(.*?WATCHDOG=1){3}/s);
  // Thirty were due, and one may have been on its way.
  expect(pings(whileStuck)).toBeLessThanOrEqual(1);
});

test("a credential is a secret, and neither it nor systemd's variables reach a command or a plugin", async () => {
  const project = createProject({
    "credentials/KEY": "a-long-credential\n",
    "plugins/p.mjs": `export default { name: "p", tools: { look: { run: (key) => ({ length: key.length, env: process.env }) } } };`,
    "workflows/w.json": {
      output: { plugin: "{{.plugin}}", command: "{{.command.stdout}}" },
      steps: [
        { id: "plugin", tool: "look", input: "{{.secrets.KEY}}" },
        { id: "command", tool: "exec", input: { command: ["env"] } },
      ],
    },
  });
  const env = {
    CREDENTIALS_DIRECTORY: `${project.dir}/credentials`,
    INVOCATION_ID: "1",
    STATE_DIRECTORY: project.dir,
    OWN: "kept",
  };
  await supervise(project, env).prints(/READY=1/);
  const { output } = await project.json("run", "w");
  expect(output).toMatchObject({
    plugin: { length: 17, env: { OWN: "kept" } },
    command: expect.stringContaining("OWN=kept"),
  });
  expect(JSON.stringify(output)).not.toMatch(
    /NOTIFY_SOCKET|WATCHDOG_|JOURNAL_STREAM|INVOCATION_ID|(CREDENTIALS|STATE)_DIRECTORY/,
  );
});

function callsIn(group: string): string[] {
  const listing = execFileSync("systemd-analyze", ["syscall-filter", group], { encoding: "utf8" });
  const names = Array.from(listing.matchAll(/^ +([@\w-]+)$/gm), ([, name]) => name);
  return names.flatMap((name) => (name.startsWith("@") ? callsIn(name) : name));
}

test("hot code, threads, commands and git work under the unit's system call filter", async () => {
  const git = "git init -q r && cd r && git -c user.name=T -c user.email=t@example.com commit -q --allow-empty -m one";
  const project = createProject({
    "plugins/p.ts": `export default { name: "p", tools: { sum: { cpu: true, run(): number {
      let sum = 0; for (let i = 0; i < 5e7; i++) sum += i % 2; return sum; } } } };`,
    "workflows/w.json": {
      output: { sum: "{{.sum}}", git: "{{.git.stdout}}", filtered: "{{.state.stdout}}" },
      steps: [
        { id: "sum", tool: "sum" },
        { id: "git", tool: "shell", input: { script: `${git} && git worktree add -q ../tree && git log --format=%s` } },
        { id: "state", tool: "exec", input: { command: ["grep", "Seccomp:", "/proc/self/status"] } },
      ],
    },
  });
  const [, groups] = /^SystemCallFilter=(.*)$/m.exec((await project.cli(["service", "print"])).stdout)!;
  const daemon = supervise(project, { ALLOWED_CALLS: groups.split(" ").flatMap(callsIn).join(" ") });
  await daemon.prints(/READY=1/);
  expect((await project.json("run", "w")).output).toEqual({
    sum: 2.5e7,
    git: "one\n",
    filtered: expect.stringMatching(/^Seccomp:\s+2/),
  });
  expect(await daemon.kill("SIGTERM")).toMatchObject({ code: 0 });
});
