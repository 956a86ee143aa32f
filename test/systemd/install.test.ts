import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { createProject } from "../e2e/project.ts";

/** A project with a scratch home, in which systemd's commands only note how they were called. */
function scratch() {
  const project = createProject({ "workflows/w.json": { steps: [{ id: "a", tool: "echo" }] }, calls: "" });
  const at = (name) => path.join(project.dir, name);
  for (const name of ["systemctl", "systemd-sysusers"]) {
    const script = `#!/bin/sh\necho "${name} $*" >> '${at("calls")}'\n[ "$2" != "$FAIL" ] || { echo "it broke" >&2; exit 1; }\n`;
    fs.chmodSync(project.write(`bin/${name}`, script), 0o755);
  }
  Object.assign(project.env, { PATH: `${at("bin")}:${process.env.PATH}`, HOME: at("home"), XDG_CONFIG_HOME: "" });
  const calls = () => {
    const made = project.read("calls").split("\n").filter(Boolean);
    project.write("calls", "");
    return made;
  };
  return { project, at, calls };
}

const userUnit = "home/.config/systemd/user/regraft.service";

test("a user unit is installed, replaced and removed", async () => {
  const { project, at, calls } = scratch();
  const service = (...args) => project.cli(["service", ...args, "--user"]);
  expect(await service("install")).toMatchObject({ code: 0 });
  expect(project.read(userUnit)).toBe((await service("print")).stdout);
  const enabling = ["systemctl --user daemon-reload", "systemctl --user enable regraft.service"];
  expect(calls()).toEqual([...enabling, "systemctl --user restart regraft.service"]);

  await service("install", "--no-start", "--credential", `KEY=${project.write("key", "a-long-credential")}`);
  expect(project.read(userUnit)).toContain(`LoadCredential=KEY:${at("key")}`);
  expect(calls()).toEqual(enabling);

  expect(await service("uninstall")).toMatchObject({ code: 0 });
  expect(calls()).toEqual(["systemctl --user disable --now regraft.service", "systemctl --user daemon-reload"]);
  expect(fs.existsSync(at(userUnit))).toBe(false);
  expect(await service("uninstall")).toMatchObject({ code: 0, stderr: expect.stringContaining("nothing was removed") });
});

test("a system unit under --root gets its account, and nothing is started", async () => {
  const { project, at, calls } = scratch();
  const root = `--root=${at("image")}`;
  expect(
    await project.cli(["service", "install", root, "--account", "regraft", "--name", "regraft-flows"]),
  ).toMatchObject({
    code: 0,
  });
  expect(project.read("image/etc/systemd/system/regraft-flows.service")).toContain("\nUser=regraft\n");
  expect(project.read("image/etc/sysusers.d/regraft.conf")).toContain("\nu regraft - ");
  await project.cli(["service", "uninstall", root, "--name", "regraft-flows"]);
  expect(calls()).toEqual([
    `systemd-sysusers ${root} ${at("image/etc/sysusers.d/regraft.conf")}`,
    `systemctl ${root} enable regraft-flows.service`,
    `systemctl ${root} disable regraft-flows.service`,
  ]);
});

test("a failed start points to the log, and another project's unit or a stranger's is left alone", async () => {
  const { project, calls } = scratch();
  const install = ["service", "install", "--user"];
  const refused = (text) => ({ code: 1, stderr: expect.stringMatching(text) });
  expect(await project.cli(install, { env: { FAIL: "restart" } })).toMatchObject(
    refused(/it broke\n.*journalctl --user/),
  );
  calls();
  expect(await project.cli([...install, "--dir", scratch().project.dir])).toMatchObject(
    refused(/serves another project/),
  );
  project.write(userUnit, "[Service]\n");
  expect(await project.cli(install)).toMatchObject(refused(/not written by Regraft/));
  expect(await project.cli(["service", "uninstall", "--user"])).toMatchObject(refused(/not written by Regraft/));
  expect([project.read(userUnit), calls()]).toEqual(["[Service]\n", []]);
});

test.each([
  [["--name", "postgresql"], "--name"],
  [["--credential", "KEY=a-pasted-secret"], "there is no such file"],
  [["--writable", "absent"], "does not exist"],
  [["--dir", "bin"], "has no workflows/"],
])("install %j is refused before anything is written", async (args, cause) => {
  const { project, at, calls } = scratch();
  const { code, stderr } = await project.cli(["service", "install", "--user", ...args]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(cause)]);
  expect(stderr).not.toContain("a-pasted-secret");
  expect([fs.existsSync(at("home")), calls()]).toEqual([false, []]);
});
