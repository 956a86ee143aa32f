// Runs the programs in examples/ against the built daemon. docs/languages.md lists what must be installed.
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { promisify } from "node:util";
import { afterAll, beforeAll, describe, expect, test } from "vitest";
import { createProject, type Project, repository } from "../e2e/project.ts";

const exec = promisify(execFile);
const scratch = fs.mkdtempSync(path.join(os.tmpdir(), "regraft-polyglot-"));
afterAll(() => fs.rmSync(scratch, { recursive: true, force: true }));

async function generate(example: string, folder: string): Promise<void> {
  fs.cpSync(path.join(repository, "examples", example), folder, { recursive: true });
  await exec("sh", [path.join(folder, "generate.sh"), path.join(repository, "proto")]);
}

/** Each gives the command that runs its example. */
const builders = {
  async Python(): Promise<string[]> {
    await generate("python", path.join(scratch, "python"));
    return ["python3", path.join(scratch, "python/main.py")];
  },
  async Go(): Promise<string[]> {
    const cwd = path.join(scratch, "go/src/example.com/tour");
    await generate("go", cwd);
    // Debian's packages of the libraries stand in for a download of the modules.
    const env = { ...process.env, GO111MODULE: "off", CGO_ENABLED: "0", GOPATH: `${scratch}/go:/usr/share/gocode` };
    await exec("go", ["build", "-o", "tour"], { cwd, env });
    return [path.join(cwd, "tour")];
  },
};

async function tokenFor(project: Project, ...scopes: string[]): Promise<string> {
  return (await project.json("tokens", "create", "example", "--scope", ...scopes)).token;
}

describe.for(Object.entries(builders))("%s", ([language, build]) => {
  const tool = `${language.toLowerCase()}.count_words`;
  let command: string[] = [];
  beforeAll(async () => void (command = await build()), 150_000);
  const launch = (project: Project, server: string, token: string, ...args: string[]) =>
    project.spawn(command[0]!, [...command.slice(1), ...args], { REGRAFT_SERVER: server, REGRAFT_TOKEN: token });

  test("the example registers, starts, follows, mutates and approves a run, and serves its tool", async () => {
    const project = createProject();
    const daemon = await project.serve();
    const scopes = ["workflows:write", "runs:write", "runs:read", "interrupts:answer", "workers:connect"];
    const { code, stdout, text } = await launch(project, daemon.grpc, await tokenFor(project, ...scopes)).ended;

    expect(code, text).toBe(0);
    expect(stdout).toMatch(
      /step.completed count\n.*interrupt.requested publish\n.*graph.mutated.*interrupt.resolved.*step.completed sign\n.*workflow.completed/s,
    );
    expect(stdout).toMatch(new RegExp(`^output .*"4 words, counted in ${language}"`, "m"));
    const { runs } = await project.json("runs", "list");
    expect(runs).toMatchObject([{ workflow: `${language.toLowerCase()}-tour`, status: "RUN_STATUS_COMPLETED" }]);
  });

  test("the worker outlasts a killed daemon, takes 3 MiB, is spared 5 MiB, and ends with its token", async () => {
    const project = createProject({
      "workflows/count.json": { steps: [{ id: "count", tool, input: { text: "{{.input}}" } }] },
      "fits.json": JSON.stringify("ab ".repeat(2 ** 20)),
      "huge.json": JSON.stringify("abcd ".repeat(2 ** 20)),
    });
    const first = await project.serve();
    const worker = launch(project, first.grpc, await tokenFor(project, "workers:connect"), "worker");
    await first.prints(/worker connected/);
    await first.kill();
    await project.serve("--grpc", first.grpc);

    const count = (file: string) => project.json("run", "count", "--input-file", file);
    expect((await count("fits.json")).steps[0].output).toEqual({ words: 2 ** 20 });
    expect((await count("huge.json")).error.code).toBe("too_large");
    await project.cli(["tokens", "revoke", "example"]);
    expect(await worker.ended).toMatchObject({ code: 1, stderr: expect.stringContaining("was revoked") });
  });
});
