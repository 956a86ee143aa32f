import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { suggested } from "../e2e/cli-fixtures.ts";
import { createProject, repository } from "../e2e/project.ts";
import { lastText, mockModel } from "./mock-model.ts";
import { commit, git, scratch, worktreesOf } from "./worktree-repository.ts";

/** A project with these of the repository's examples, whose every provider is the mock. */
function examples(model, ...names: string[]) {
  const project = createProject({ "regraft.yaml": model.config });
  Object.assign(project.env, model.env);
  for (const name of names) fs.cpSync(path.join(repository, name), path.join(project.dir, name));
  return project;
}

test("triage records nothing until it is approved, and asks the model once", async () => {
  const triage = { label: "bug", urgent: true, reply: 'Thanks for the "export" report.' };
  const model = await mockModel(() => JSON.stringify(triage));
  const project = examples(model, "workflows/triage.yaml", "plugins/triager.agent.yaml");
  const { stderr } = await project.cli(["run", "triage"]);
  expect(stderr).toContain("Label #1 as bug");
  expect(fs.existsSync(path.join(project.dir, "triaged.jsonl"))).toBe(false);
  expect((await project.cli(suggested(stderr, "approve"))).stdout).toBe("Recorded in triaged.jsonl\n");
  expect(JSON.parse(project.read("triaged.jsonl"))).toEqual({ issue: 1, triage });
  expect(model.requests.map(lastText)).toEqual([expect.stringContaining("1400 rows")]);
});

test("research falls back for one page, stops at its budget, and goes on from there", async () => {
  const model = await mockModel((request) => {
    if (lastText(request).startsWith("From these notes")) return lastText(request);
    const { page } = JSON.parse(lastText(request));
    if (page === "docs/3.md" && request.model === "small") return { status: 400 };
    return { text: `${page} by ${request.model}`, outputTokens: 400 };
  });
  const project = examples(model, "workflows/research.yaml", "plugins/researcher.agent.yaml");
  const pages = Array.from({ length: 30 }, (_, index) => `docs/${index}.md`);
  for (const page of [...pages, "docs/logo.png"]) project.write(page, "Some text.");

  const stopped = await project.json(
    "run",
    "research",
    "--var",
    "fallback=anthropic/claude-haiku-4-5",
    "--budget-tokens",
    "6000",
  );
  expect(stopped.error.code).toBe("budget_exceeded");
  expect(model.spent()).toBeGreaterThan(3000);
  expect(model.spent()).toBeLessThanOrEqual(6000);

  const { stdout, stderr } = await project.cli(["runs", "resume", stopped.id, "--budget-tokens", "100000"]);
  const notes = pages.toSorted().map((page) => `${page} by ${page === "docs/3.md" ? "claude-haiku-4-5" : "small"}`);
  expect(stdout, stderr).toContain(`What survives a crash?\n\n${notes.join("\n")}`);
  expect(model.requests.filter((request) => lastText(request).includes('"docs/0.md"'))).toHaveLength(1);
});

test("fix-tests loops in a worktree until the tests pass, and leaves the checkout as it was", async () => {
  const [broken, wrong, right] = ["-", "*", "+"].map((sign) => `export const sum = (a, b) => a ${sign} b;`);
  const model = await mockModel((request) => {
    if (request.messages.at(-1)?.role === "tool") return "Changed the operator.";
    const { tried } = JSON.parse(lastText(request));
    return { calls: [{ name: "file", input: { write: "sum.mjs", content: tried.length === 0 ? wrong : right } }] };
  });
  const project = examples(model, "workflows/fix-tests.ts", "plugins/fixer.ts", "plugins/coder.agent.yaml");
  const repo = scratch();
  const check = 'import { sum } from "./sum.mjs"; if (sum(2, 3) !== 5) throw new Error(`2 + 3 gave ${sum(2, 3)}`);';
  commit(repo, { "sum.mjs": broken, "check.mjs": check });

  const input = JSON.stringify({ repo, test: [process.execPath, "check.mjs"] });
  const { output } = await project.json("run", "fix-tests", "--input-json", input);
  expect(output.changes).toEqual(["Changed the operator.", "Changed the operator."]);
  expect(lastText(model.requests[2])).toContain("2 + 3 gave 6");
  expect(git(repo, "show", `${output.branch}:sum.mjs`)).toBe(right);
  expect([git(repo, "status", "--porcelain"), git(repo, "show", "HEAD:sum.mjs")]).toEqual(["", broken]);
  expect(worktreesOf(repo)).toEqual([]);
});

test("with no model, the examples load, the others run, and these say what to set", async () => {
  const project = createProject();
  for (const name of Object.keys(project.env)) if (name !== "PATH") delete project.env[name];
  for (const folder of ["workflows", "plugins"])
    fs.cpSync(path.join(repository, folder), path.join(project.dir, folder), { recursive: true });
  const daemon = await project.serve();
  expect((await project.cli(["run", "route-orders"])).code).toBe(0);
  expect((await project.json("run", "triage")).error.message).toContain("default_model");
  expect(daemon.text()).not.toMatch(/"level":"?(warn|error|[45]0)/);
});
