import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { echo, localProject, localWith, mirror } from "./cli-fixtures.ts";
import { createProject } from "./project.ts";

test("init writes a project that validates and runs, and never overwrites", async () => {
  const project = createProject();
  expect((await project.cli(["init", "--dir", "new/app"])).code).toBe(0);
  expect((await project.cli(["--dir", "new/app", "validate"])).code).toBe(0);
  const run = await project.cli(["run", "hello", "--input", "you"], { env: { REGRAFT_DIR: "new/app" } });
  expect(run).toMatchObject({ code: 0, stdout: "HELLO, YOU! (2 words)\n" });

  project.write("new/app/plugins/words.ts", "mine");
  expect(await project.json("init", "--dir", "new/app")).toMatchObject({ created: [] });
  expect(project.read("new/app/plugins/words.ts")).toBe("mine");
});

test("validate names every problem with its place, and leaves no data folder", async () => {
  const project = localProject({
    "workflows/a.yaml": "steps:\n  - id: a\n    tool: echo\n    interupt: { message: x }\n",
    "workflows/deep/b.yaml": "steps:\n  - { id: a, tool: echo, timeout: 30 }\n",
    "workflows/_draft.yaml": "{{{",
  });
  const { code, stdout } = await project.cli(["validate"]);
  expect(code).toBe(2);
  expect(stdout).toMatch(/workflows\/a\.yaml:4:5.*interupt[^]*workflows\/deep\/b\.yaml:2:/);
  expect(stdout).not.toContain("_draft");
  expect(await project.json("validate", "workflows/a.yaml")).toMatchObject({ valid: false, problems: [{ line: 4 }] });
  expect(fs.existsSync(path.join(project.dir, ".regraft"))).toBe(false);
});

test("validate names both files that have one id, but not one file given twice", async () => {
  const project = localProject({
    "workflows/one.json": { id: "same", ...mirror },
    "workflows/two.mjs": `export default { name: "same", run() {} };`,
  });
  const clash = await project.cli(["validate", "workflows"]);
  expect(clash.code).toBe(2);
  expect(clash.stdout).toMatch(/two\.mjs.*one\.json.*"same"/);
  expect((await project.cli(["validate", "workflows/one.json", "./workflows/one.json"])).code).toBe(0);
});

test("validate loads scripts, graphs and plugins", async () => {
  const project = localProject({
    "workflows/syntax.ts": "\nexport default {{{",
    "workflows/loop.ts": `import { graph } from "regraft";
      export default graph("loop").tool("a", "echo").tool("b", "echo").edge("a", "b").edge("b", "a");`,
    "plugins/throws/index.mjs": `throw new Error("not today");`,
  });
  const { code, stdout } = await project.cli(["validate"]);
  expect(code).toBe(2);
  for (const part of [/syntax\.ts:2/, /graph "loop".*cycle/, /throws\/index\.mjs.*not today/])
    expect(stdout).toMatch(part);
});

test("validate finds the problems that the daemon finds", async () => {
  const project = localProject({
    "outside.json": mirror,
    "workflows/misplaced.mjs": `export default { name: "p", tools: { t: { run() {} } } };`,
    "plugins/old.cjs": "",
    "plugins/loud.TS": "",
    "plugins/types.d.mts": "",
    "plugins/empty/notes.md": "",
  });
  fs.symlinkSync("../outside.json", path.join(project.dir, "workflows/link.json"));
  const said = ({ problems }: any) => problems.map(({ file, message }: any) => `${file}: ${message}`);
  const found = said(await project.json("validate"));
  expect(found).toEqual([
    "workflows/link.json: this link leads outside workflows/",
    "workflows/misplaced.mjs: this is a plugin, not a workflow",
    expect.stringMatching(/^plugins\/empty: this folder has no index/),
    "plugins/loud.TS: .TS files are not loaded",
    "plugins/old.cjs: .cjs files are not loaded",
  ]);
  await project.serve();
  expect([...said(await project.json("workflows", "list")), ...said(await project.json("plugins", "list"))]).toEqual(
    found,
  );
  expect((await project.cli(["validate", "plugins/old.cjs"])).stdout).toContain(".cjs files are not loaded");
});

test("validate warns of a name that nothing in the project offers", async () => {
  const project = localProject({
    "workflows/w.yaml": "steps:\n  - { id: a, tool: shout }\n  - { id: b, tool: shuot }\n  - { id: c, tool: echo }\n",
    "plugins/p.mjs": `export default { name: "p", tools: { shout: { run() {} } } };`,
  });
  expect(await project.json("validate")).toMatchObject({
    valid: true,
    problems: [{ file: "workflows/w.yaml", line: 3, warning: true, hint: 'did you mean "shout"?' }],
  });
  expect((await project.json("validate", "workflows/w.yaml")).problems).toEqual([]);
});

test("graph orders a file's steps by stage, and keeps users' text out of Mermaid's syntax", async () => {
  const steps = [
    echo("end", { name: 'say "hi" <b>`x`</b>', depends_on: [{ step: "first", when: 'steps.first == "a|b"' }] }),
    echo("first", { interrupt: { message: "go?" } }),
  ];
  const project = localWith({ steps });
  const text = await project.cli(["graph", "workflows/w.json"]);
  expect(text.stdout).toMatch(/1 +first +tool echo +\[approval\]\n2 +end +tool echo +← first \(if /);
  const { stdout } = await project.cli(["graph", "w", "--format", "mermaid"]);
  expect(stdout).toContain('["say #34;hi#34; #60;b#62;#96;x#96;#60;#47;b#62;<br>tool echo"]');
  expect(stdout).toMatch(/n\d -->\|"steps.first == #34;a#124;b#34;"\| n\d/);
});

test.each([
  [["frobnicate"], /unknown command/],
  [["runs", "cancle", "x"], /did you mean "cancel"/],
  [["interrupts", "lsit"], /did you mean "list"/],
  [["graph", "."], /is a folder/],
  [["run"], /missing required argument/],
  [["run", "w", "--input", "a", "--input-json", "1"], /cannot be used with/],
  [["run", "w", "--input-json", "{name: 1}"], /--input-json is not JSON/],
  [["run", "w", "--var", "novalue"], /--var takes KEY=VALUE/],
  [["run", "w", "--budget-usd", "$5"], /plain number/],
  [["run", "absent.yaml"], /absent\.yaml: there is no such file/],
  [["validate", "absent"], /absent: there is no such file/],
  [["runs", "list", "--dir", "absent"], /absent is not a folder/],
  [["runs", "list", "--server", "http://127.0.0.1:1"], /host:port/],
  [["secrets", "set", "NAME", "in-the-open"], /goes on stdin/],
])("wrong usage exits with 2 and says why: %j", async (args, message) => {
  const { code, stdout, stderr } = await localProject().cli(args);
  expect({ code, stdout }).toEqual({ code: 2, stdout: "" });
  expect(stderr).toMatch(message);
  expect(stderr).not.toMatch(/^\s+at /m);
});
