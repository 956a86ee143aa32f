import fs from "node:fs";
import { expect, test } from "vitest";
import { echo, gated, localProject, localWith, mirror, projectWith, runIdPattern, suggested } from "./cli-fixtures.ts";
import { bin, createProject } from "./project.ts";

test("with no daemon the result goes to stdout, and all else to stderr", async () => {
  const { code, stdout, stderr } = await projectWith(mirror).cli(["run", "w", "--input", "héllo"]);
  expect({ code, stdout }).toEqual({ code: 0, stdout: "héllo\n" });
  expect(stderr).toMatch(/No daemon is running[^]*completed/);
});

test("input comes from JSON, a YAML file, a text file or stdin, and variables keep their types", async () => {
  const project = localWith(mirror, {
    "in.yaml": "\ufeffa: [1]\r\n",
    "in.txt": "a: [1]",
    "vars.json": { variables: { n: 0, v: "", s: "" }, output: "{{ vars }}", steps: [echo("a")] },
  });
  await project.serve();
  const output = async (...args: string[]) => (await project.json("run", ...args)).output;
  expect(await output("w", "--input-json", "[12345678901234567890]")).toEqual(["12345678901234567890"]);
  expect(await output("w", "--input-file", "in.yaml")).toEqual({ a: [1] });
  expect(await output("w", "--input-file", "in.txt")).toBe("a: [1]");
  expect((await project.cli(["run", "w", "--input-file", "-"], { stdin: "7" })).stdout).toBe("7\n");
  expect(await output("vars.json", "--var", "n=3", "--var", "v=1.10", "--var", "s=a=b")).toEqual({
    n: 3,
    v: "1.10",
    s: "a=b",
  });
});

test("an input file that is too deep is refused by the limit on values", async () => {
  const project = localWith(mirror, { "in.json": `${"[".repeat(2000)}${"]".repeat(2000)}` });
  expect((await project.cli(["run", "w", "--input-file", "in.json"])).stderr).toMatch(
    /in\.json:1:.*limits\.value_depth/,
  );
});

test("a workflow whose id has a dot is run and drawn by that id", async () => {
  const project = localProject({ "workflows/deploy.v2.json": mirror, plain: mirror });
  await project.serve();
  expect((await project.cli(["run", "deploy.v2", "--input", "x"])).stdout).toBe("x\n");
  expect((await project.cli(["graph", "deploy.v2"])).stdout).toContain("tool echo");
  expect((await project.json("run", "./plain")).workflow).toBe("plain");
});

test("piped text stays as it is, and only JSON is parsed", async () => {
  const project = localWith(mirror, { NOTES: "Subject: hi # there\n" });
  await project.serve();
  const piped = (stdin: string) => project.cli(["run", "w", "--input-file", "-", "--json"], { stdin });
  for (const text of ["# Title\nline one\nline two\n", "[INFO] a: b\n", "no", ""]) {
    const { stdout, stderr } = await piped(text);
    expect([JSON.parse(stdout).output, stderr]).toEqual([text, expect.not.stringContaining("warning")]);
  }
  expect(JSON.parse((await piped('{"id": 12345678901234567890}\n')).stdout).output).toEqual({
    id: "12345678901234567890",
  });
  expect((await piped('{"a": 1,}')).stderr).toContain("stdin is taken as one string");
  expect((await project.json("run", "w", "--input-file", "NOTES")).output).toBe("Subject: hi # there\n");
});

test("a command inside a project's workflows/ names the project, and makes no second data folder", async () => {
  const project = localWith(mirror, { "workflows/deep/x.json": mirror });
  expect((await project.cli(["runs"])).stderr).toContain(`Made ${project.dir}/.regraft`);
  const { code, stderr } = await project.cli(["run", "w", "--dir", "workflows/deep"]);
  expect([code, stderr]).toEqual([2, expect.stringContaining(`inside the project ${project.dir};`)]);
  expect(fs.readdirSync(`${project.dir}/workflows/deep`)).toEqual(["x.json"]);
});

test("--json gives every step and the values behind references, however large", async () => {
  const steps = [{ id: "big", tool: "echo" }, ...Array.from({ length: 1100 }, (_, index) => echo(`s${index}`))];
  const value = { outputRef: { hash: "mine" }, text: "x".repeat(1_500_000) };
  const project = localWith({ output: "{{.big}}", steps }, { "in.json": value });
  const run = await project.json("run", "w", "--input-file", "in.json");
  expect(Object.keys(run)).not.toContain("outputRef");
  expect(run.output).toEqual(value);
  expect(run.steps).toHaveLength(1101);
  expect(run.steps[0].output).toEqual(value);
});

test("a reader that leaves early causes no complaint", async () => {
  const project = projectWith(mirror, { "in.txt": "line\n".repeat(200_000) });
  const script = 'set -o pipefail; "$0" "$1" run w --input-file in.txt | head -n 1';
  const { code, stdout, stderr } = await project.spawn("bash", ["-c", script, process.execPath, bin]).ended;
  expect({ code, stdout }).toEqual({ code: 0, stdout: "line\n" });
  expect(stderr).not.toMatch(/EPIPE|error/i);
});

test("a failed run exits with 1, and the commands that it suggests show and resume it", async () => {
  const project = localWith({ output: "{{.a}}", steps: [{ id: "a", tool: "flaky", input: "fix" }] });
  const failed = await project.cli(["run", "w"]);
  expect(failed).toMatchObject({ code: 1, stdout: "" });
  const shown = await project.cli(suggested(failed.stderr, "runs show"));
  expect(shown.stdout).toMatch(/input +fix[^]*attempt 1[^]*began[^]*no fix yet/);
  project.write("fix", "");
  expect(await project.cli(suggested(failed.stderr, "runs resume"))).toMatchObject({ code: 0, stdout: "mended\n" });
});

test("with no daemon a gate exits with 3, and approving carries the run on", async () => {
  const project = projectWith(gated);
  const left = await project.cli(["run", "w"]);
  expect(left).toMatchObject({ code: 3, stdout: "" });
  expect(await project.cli(suggested(left.stderr, "approve"))).toMatchObject({ code: 0, stdout: "shipped\n" });
  expect((await project.cli(suggested(left.stderr, "reject"))).code).toBe(1);
});

test("with no daemon an answer and a signal each carry a script on", async () => {
  const project = localProject({
    "workflows/s.mjs": `export default { async run(_, ctx) {
      return [await ctx.question("Which?", ["1", "2"]), await ctx.waitFor("paid")]; } };`,
  });
  const asked = await project.cli(["run", "workflows/s.mjs"]);
  const answered = await project.cli([...suggested(asked.stderr, "answer").slice(0, 2), "2"]);
  expect([asked.code, answered.code]).toEqual([3, 3]);
  const { code, stdout } = await project.cli([...suggested(answered.stderr, "runs signal"), "--data", '{"sum":5}']);
  expect([code, JSON.parse(stdout)]).toEqual([0, ["2", { sum: 5 }]]);
});

test("with no daemon a mutation carries a waiting run on, and leaves a failed one for resume", async () => {
  const project = localWith(
    { output: "{{.a}}", steps: [{ id: "a", tool: "signal", input: "never" }] },
    {
      "bad.json": { output: "{{.a}}", steps: [{ id: "a", tool: "exec", input: { command: ["false"] } }] },
      "swap.yaml": "operations:\n  - replace_node: { id: a, with: { id: b, tool: echo, input: swapped } }\n",
    },
  );
  const waiting = await project.json("run", "w");
  expect(await project.cli(["mutate", waiting.id, "--file", "swap.yaml"])).toMatchObject({
    code: 0,
    stdout: "swapped\n",
  });
  const failed = await project.json("run", "bad.json");
  const mutated = await project.cli(["mutate", failed.id, "--file", "swap.yaml"]);
  expect(mutated.code).toBe(0);
  expect((await project.cli(suggested(mutated.stderr, "runs resume"))).stdout).toBe("swapped\n");
  expect((await project.cli(["mutate", failed.id, "--file", "-"], { stdin: "operations: 3" })).code).toBe(2);
});

test("--detach with no daemon exits with 3, and wait takes the run up", async () => {
  const project = localWith({
    output: "{{.b}}",
    steps: [{ id: "a", tool: "sleep", input: "1s" }, echo("b", { depends_on: "a" })],
  });
  const detached = await project.cli(["run", "w", "--detach"]);
  expect(detached).toMatchObject({ code: 3, stdout: expect.stringMatching(runIdPattern) });
  expect(await project.cli(suggested(detached.stderr, "runs wait"))).toMatchObject({ code: 0, stdout: "b\n" });
});

test("an unknown workflow gets a suggestion, and a broken one its problems", async () => {
  const project = createProject({ "workflows/deploy.json": mirror, "workflows/broken.yaml": "steps: 3\n" });
  const { code, stderr } = await project.cli(["run", "deplyo"]);
  expect([code, stderr]).toEqual([1, expect.stringContaining('did you mean "deploy"')]);
  expect(stderr.match(/steps must be a list/g)).toHaveLength(1);
  expect(await project.cli(["run", "broken"])).toMatchObject({
    code: 2,
    stderr: expect.stringContaining("broken.yaml:1"),
  });
});
