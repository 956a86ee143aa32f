import { execFileSync } from "node:child_process";
import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import type { InProcess } from "../cli/in-process.ts";
import { localProject, suggested } from "./cli-fixtures.ts";
import { repository } from "./project.ts";

/** A project with these of the repository's examples. */
function examples(...names: string[]) {
  const project = localProject();
  for (const name of names) fs.cpSync(path.join(repository, name), path.join(project.dir, name), { recursive: true });
  return project;
}

function commit(project: InProcess, subject: string, files: Record<string, string>): void {
  const env = { PATH: process.env.PATH, GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" };
  const git = (...args: string[]) => execFileSync("git", args, { cwd: project.dir, env, stdio: "pipe" });
  for (const [name, text] of Object.entries(files)) project.write(name, text);
  git("init");
  git("add", "--", ...Object.keys(files));
  git("-c", "user.name=tester", "-c", "user.email=tester@example.com", "commit", "-m", subject);
}

test("every example is valid", async () => {
  const { code, stdout } = await localProject().cli(["validate", "--dir", repository]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: "" });
});

test("repo-report finds sizes, hot spots, coupling and repeats", async () => {
  const project = examples("workflows/repo-report.yaml", "plugins/repo");
  const passage = Array.from({ length: 7 }, (_, index) => `step(${index});\n`).join("");
  commit(project, "Begin", { "a.js": passage, "b é.js": "one\n", "notes.md": "x\n", "logo.png": "\0" });
  commit(project, "Copy", { "a.js": `${passage}end();\n`, "b é.js": `one\n${passage}` });
  const { code, stdout } = await project.cli(["run", "repo-report"]);
  expect(code).toBe(0);
  expect(stdout).toContain("17 lines in 3 files, 2 commits");
  for (const row of [/16 .* \.js/, /2 .* tester/, /2 .* a\.js and b é\.js\n/, /7 .* a\.js:1 and b é\.js:2/])
    expect(stdout).toMatch(row);
});

test("self-healing replaces the step that fails, and keeps the lesson until it is forgotten", async () => {
  const project = examples("workflows/self-healing.yaml", "plugins/table.ts");
  await project.serve();
  expect((await project.json("run", "self-healing")).output).toMatchObject({
    count: 2,
    rows: [{ region: "north" }, {}],
  });
  expect((await project.json("run", "self-healing", "--input", "a|b\n1|2")).output.rows).toEqual([{ a: "1", b: "2" }]);
  expect((await project.cli(["lessons"])).stdout).toMatch(/self-healing +parse +parse-table/);
  await project.cli(["lessons", "forget", "self-healing"]);
  expect(await project.json("lessons")).toEqual({});
});

test("release-approval goes ahead with two of three, despite one rejection", async () => {
  const project = examples("workflows/release-approval.yaml");
  const { grpc } = await project.serve();
  const { id } = await project.json("run", "release-approval", "--var", "version=2.1.0", "--detach");
  const interrupt = (await project.event(id, "interrupt.requested")).interruptRequested.id;
  const vote = async (name: string, verb: string) => {
    const { token } = await project.json("tokens", "create", name, "--scope", "interrupts:answer");
    return (await project.cli([verb, interrupt, "--server", grpc], { env: { REGRAFT_TOKEN: token } })).stderr;
  };
  expect(await vote("security", "approve")).toContain("open, 1 of 2 approvals");
  expect(await vote("product", "reject")).toContain("open, 1 of 2 approvals");
  expect(await vote("operations", "approve")).toContain("approved, 2 of 2 approvals");
  expect((await project.json("runs", "wait", id)).output.result).toBe("Released 2.1.0");
});

test("folder-sizes pairs each text with its path", async () => {
  const project = examples("workflows/folder-sizes.yaml");
  for (const [name, text] of Object.entries({ "a.md": "one", "b.txt": "passed over", "c.md": "three" }))
    project.write(`docs/${name}`, text);
  expect((await project.json("run", "folder-sizes", "--var", "folder=docs", "--var", "suffix=.md")).output).toEqual([
    { file: "docs/a.md", characters: 3 },
    { file: "docs/c.md", characters: 5 },
  ]);
});

test("wait-for-file goes round until the file is there", async () => {
  const project = examples("workflows/wait-for-file.yaml", "workflows/check-file.yaml");
  await project.serve();
  const { id } = await project.json("run", "wait-for-file", "--var", "every=200ms", "--detach");
  await project.event(id, "step.waiting");
  project.write("done.txt", "");
  const run = await project.json("runs", "wait", id);
  expect(run.output).toBe("done.txt is there");
  expect(run.steps[0].children).toBeGreaterThan(1);
});

test("route-orders sends each order down its branch", async () => {
  expect((await examples("workflows/route-orders.json").json("run", "route-orders")).output).toEqual({
    review: [{ note: "Check A-2 by hand: it comes to 950" }],
    ship: [{ note: "Ship A-1" }, { note: "Ship A-3" }],
  });
});

test("changelog asks for a layout, and goes on from the answer", async () => {
  const project = examples("workflows/changelog.ts", "plugins/repo");
  commit(project, "Add the parser", { "src/parser.js": "1" });
  commit(project, "Explain it", { "docs/parser.md": "1" });
  const { stderr } = await project.cli(["run", "changelog"]);
  const { stdout } = await project.cli([...suggested(stderr, "answer").slice(0, 2), "grouped"]);
  expect(stdout).toMatch(/^## docs\n- Explain it \(\w+\)\n\n## src\n- Add the parser/);
});

test("review-route branches on the size of the latest commit", async () => {
  const project = examples("workflows/review-route.ts", "plugins/repo");
  commit(project, "Small", { a: "1" });
  expect((await project.cli(["run", "review-route"])).stdout).toBe("A quick look will do for: Small\n");
  commit(project, "Large", Object.fromEntries(["b", "c", "d", "e", "f", "g"].map((name) => [name, "1"])));
  expect((await project.cli(["run", "review-route"])).stdout).toBe("Set time aside for the 6 files of: Large\n");
});
