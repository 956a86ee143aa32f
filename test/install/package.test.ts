// Installs the working tree as a user would, outside the checkout, with the `node` and `npm` that are on the path.
import { execFile } from "node:child_process";
import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { pathToFileURL } from "node:url";
import { promisify } from "node:util";
import { afterAll, beforeAll, expect, test, vi } from "vitest";
import { createProject, repository } from "../e2e/project.ts";

vi.setConfig({ testTimeout: 300_000, hookTimeout: 300_000 });

const scratch = fs.realpathSync(fs.mkdtempSync(path.join(os.tmpdir(), "regraft-install-")));
const source = path.join(scratch, "source");
const outsideCheckout = process.env.PATH!.split(":").filter((folder) => !folder.includes("node_modules/.bin"));
const env = { ...process.env, PATH: outsideCheckout.join(":"), npm_config_prefer_offline: "true" };

async function run(cwd, program, ...args) {
  const { stdout } = await promisify(execFile)(program, args, { cwd, env }).catch((error) => {
    throw new Error(`${error.message}\n${error.stdout}`);
  });
  return stdout;
}

const install = (cwd, ...args) => run(cwd, "npm", "install", "--no-audit", "--no-fund", ...args);

let tarball;
let packed;

beforeAll(async () => {
  const names = await run(repository, "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard");
  for (const name of names.split("\0").filter((each) => each && fs.existsSync(path.join(repository, each)))) {
    fs.cpSync(path.join(repository, name), path.join(source, name));
  }
  await run(source, "git", "init", "--quiet");
  await run(source, "git", "add", "--all");
  const author = ["-c", "user.name=Test", "-c", "user.email=test@example.com", "-c", "commit.gpgsign=false"];
  await run(source, "git", ...author, "commit", "--quiet", "--message", "Everything");

  fs.symlinkSync(path.join(repository, "node_modules"), path.join(source, "node_modules"));
  fs.cpSync(path.join(source, "build.mjs"), path.join(source, "dist/chunks/from-an-earlier-build.js"));
  await run(source, "npm", "pack", "--pack-destination", scratch);
  tarball = path.join(
    scratch,
    fs.readdirSync(scratch).find((name) => name.endsWith(".tgz"))!,
  );
  packed = (await run(scratch, "tar", "-tzf", tarball))
    .trim()
    .replaceAll(/^package\//gm, "")
    .split("\n");
});

afterAll(() => fs.rmSync(scratch, { recursive: true, force: true }));

const files = {
  "package.json": { private: true, type: "module" },
  "plugins/text.ts": `import { definePlugin } from "regraft";
    export default definePlugin({ name: "text", tools: {
      shout: { input: { type: "string" }, run: (text) => text.toUpperCase() },
      twice: { cpu: true, run: (text: string): string => text.repeat(2) } } });`,
  "workflows/w.yaml": `output: "{{.c.stdout}}"
steps:
  - { id: a, tool: shout }
  - { id: b, tool: twice, depends_on: a }
  - { id: c, tool: exec, depends_on: b, input: { command: [cat], stdin: "{{.b}}" } }`,
};

async function expectToWork(project, command) {
  expect(await run(project.dir, command, "run", "w", "--input", "alone")).toBe("ALONEALONE\n");
  const daemon = project.spawn(command, ["serve", "--grpc", "127.0.0.1:0", "--http", "127.0.0.1:0"], env);
  await daemon.prints(/"msg":"ready"/);
  expect(await run(project.dir, command, "run", "w", "--input", "served")).toBe("SERVEDSERVED\n");
  expect(await daemon.kill("SIGTERM")).toMatchObject({ code: 0, stderr: "" });
}

test("the package holds the build, the protos and the docs, and nothing else", () => {
  const wanted =
    /^(package\.json|(README|CHANGELOG|docs\/[\w-]+)\.md|proto\/.*\.proto|dist\/.*\.(js|js\.map|d\.ts|json))$/;
  expect(packed.filter((name) => !wanted.test(name) || name.includes("earlier-build"))).toEqual([]);
  expect(packed).toEqual(expect.arrayContaining(["proto/regraft/v1/run.proto", "docs/operations.md", "CHANGELOG.md"]));
});

test.each([[[]], [["--ignore-scripts"]]])("a global install of the tarball %j runs a workflow", async (flags) => {
  const prefix = fs.mkdtempSync(path.join(scratch, "prefix-"));
  await install(scratch, "--global", "--prefix", prefix, ...flags, tarball);
  await expectToWork(createProject(files), path.join(prefix, "bin/regraft"));
});

test("an install from a git URL runs a workflow, and its exports load and have types", async () => {
  const project = createProject({
    ...files,
    "main.mjs": `const loaded = await Promise.all(["regraft", "regraft/client", "regraft/engine"].map((name) => import(name)));
      console.log(typeof loaded[0].graph, typeof loaded[1].createClient, typeof loaded[2].createEngine);`,
    "uses.ts": `import { definePlugin } from "regraft";
      import { createClient } from "regraft/client";
      import { createEngine } from "regraft/engine";
      // @ts-expect-error The schema makes the input a string.
      definePlugin({ name: "a", tools: { a: { input: { type: "string" }, run: (text) => text.toFixed() } } });
      // @ts-expect-error A run's id is a string.
      await createClient({ address: "" }).runs.getRun({ runId: 1 });
      // @ts-expect-error There is no such option.
      await createEngine({ stor: "" });`,
    "tsconfig.json": {
      compilerOptions: { module: "nodenext", strict: true, noEmit: true, skipLibCheck: false, types: ["node"] },
    },
  });
  await install(project.dir, `git+${pathToFileURL(source).href}`, "@types/node@20");
  await expectToWork(project, path.join(project.dir, "node_modules/.bin/regraft"));
  expect(await run(project.dir, "node", "main.mjs")).toBe("function function function\n");
  expect(await run(project.dir, path.join(repository, "node_modules/.bin/tsc"))).toBe("");
});
