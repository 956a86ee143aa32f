import { spawnSync } from "node:child_process";
import path from "node:path";
import { expect, test } from "vitest";
import { renderUnit } from "../../src/cli/service/unit.ts";
import { createProject } from "../e2e/project.ts";

function analyze(project, unit, args, env = {}) {
  const file = project.write("units/regraft.service", unit);
  const options = { encoding: "utf8", env: { ...process.env, XDG_RUNTIME_DIR: project.dir, ...env } } as const;
  const { status, stdout, stderr } = spawnSync("systemd-analyze", [...args, file], options);
  return { status, text: stdout + stderr };
}

const verify = ["verify", "--recursive-errors=no"];
const score = ["security", "--offline=true", "--threshold=40"];

const usual = {
  name: "regraft",
  account: "regraft",
  dir: "/srv/flows",
  socket: "/srv/flows/.regraft/regraft.sock",
  node: "/usr/bin/node",
  command: "/usr/lib/node_modules/regraft/dist/cli/main.js",
  credentials: [],
  writable: [],
  readable: [],
  lowPort: false,
  stopSeconds: 50,
};

test.each([[[]], [["--user"]]])("the unit of `service print %j` passes systemd's own check", async (flags) => {
  const project = createProject({ "regraft.yaml": "stop_grace: 2m" });
  const { stdout } = await project.cli(["service", "print", ...flags]);
  expect(analyze(project, stdout, [...flags, ...verify])).toEqual({ status: 0, text: "" });
  expect(stdout).toContain("\nTimeoutStopSec=140\n");
});

test("a system unit scores 4.0 or better, however much it has to open", () => {
  const project = createProject();
  const [tight, loose] = [
    usual,
    { ...usual, dir: "/home/a/flows", socket: "/tmp/regraft-1/a.sock", lowPort: true },
  ].map(renderUnit);
  expect(tight).toContain("ProtectHome=yes\nPrivateTmp=yes\nReadWritePaths=/srv/flows\nCapabilityBoundingSet=\n");
  expect(loose).toContain(
    "ProtectHome=read-only\nPrivateTmp=no\nReadWritePaths=/home/a/flows /tmp\nCapabilityBoundingSet=CAP_NET_BIND",
  );
  for (const unit of [tight, loose]) {
    const { status, text } = analyze(project, unit, score);
    expect(status, text).toBe(0);
  }
});

test("systemd reads back a path with spaces, quotes, % and $ as it was", async () => {
  const name = String.raw`a b %h $HOME "q" 'r' \n é`;
  const project = createProject({ [`${name}/key`]: "a-long-credential" });
  const dir = path.join(project.dir, name);
  const { stdout } = await project.cli(["service", "print", "--dir", dir, "--credential", `KEY=${dir}/key`]);
  expect(analyze(project, stdout, verify)).toEqual({ status: 0, text: "" });
  expect(stdout).toContain(`\nLoadCredential=KEY:${dir.replace("%", "%%")}/key\n`);

  const { text } = analyze(project, stdout, verify, { SYSTEMD_LOG_LEVEL: "debug" });
  expect(text).toContain(`WorkingDirectory: ${dir}\n`);
  expect(text).toContain(`ReadWritePaths: ${dir} /tmp\n`);
  // The dump is quoted for a shell, and shows `$$`, which becomes `$` when the command is run.
  const [, argument] = /Command Line: .* serve --dir (.*)/.exec(text)!;
  const unquoted = spawnSync("sh", ["-c", `printf %s ${argument}`], { encoding: "utf8" }).stdout;
  expect(unquoted).toBe(dir.split("$").join("$$"));

  const broken = path.dirname(project.write("two\nlines/file", ""));
  expect(await project.cli(["service", "print", "--dir", broken])).toMatchObject({ code: 2, stdout: "" });
});
