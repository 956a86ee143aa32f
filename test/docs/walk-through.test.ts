import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { bin, createProject, repository } from "../e2e/project.ts";
import { pages } from "./pages.ts";

/** Blocks that install, test or measure the checkout itself. CI does that around this suite. */
const isAboutCheckout = (commands) => /^npm /m.test(commands);

const withExamples = pages
  .map((page) => ({ ...page, commands: page.commands.filter((commands) => !isAboutCheckout(commands)) }))
  .filter(({ files, commands }) => Object.keys(files).length + commands.length > 0);

test.each(withExamples.map((page) => [page.name, page] as const))("%s works as it is written", async (_, page) => {
  const project = createProject(page.files);
  const modules = path.join(project.dir, "node_modules");
  fs.mkdirSync(path.join(modules, ".bin"), { recursive: true });
  fs.symlinkSync(bin, path.join(modules, ".bin/regraft"));
  const server = ".bin/mcp-server-filesystem";
  fs.symlinkSync(path.join(repository, "node_modules", server), path.join(modules, server));
  fs.symlinkSync(repository, path.join(modules, "regraft"));

  if (Object.keys(page.files).some((name) => /^(workflows|plugins)\//.test(name))) {
    const { code, text } = await project.cli(["validate"]);
    expect(code, text).toBe(0);
  }
  if (page.commands.length === 0 && !page.files["regraft.yaml"]) return;

  const { grpc, http } = await project.serve();
  const onFreePorts = (text) => text.replaceAll("127.0.0.1:7420", grpc).replaceAll("127.0.0.1:7421", http);
  for (const [name, text] of Object.entries(page.files))
    if (onFreePorts(text) !== text) project.write(name, onFreePorts(text));
  const script = onFreePorts(page.commands.join(""));
  const shell = project.spawn("bash", ["-e", "-c", script], { PATH: `${modules}/.bin:${process.env.PATH}` });
  shell.child.stdin.end();
  const { code, text } = await shell.ended;
  expect(code, text).toBe(0);
  for (const [, expected] of script.matchAll(/# prints: (.*)/g)) expect(text).toContain(expected);
});
