import { spawnSync } from "node:child_process";
import { describe, expect, test } from "vitest";
import { echo, gated, held, projectWith } from "./cli-fixtures.ts";
import { bin, createProject, type Project, type Running } from "./project.ts";

const hasScript = spawnSync("script", ["--version"], { encoding: "utf8" }).stdout?.includes("util-linux") ?? false;

/** Runs the command in a pseudo-terminal, whose keyboard is the child's stdin. */
function onTerminal(project: Project, words: string): Running {
  const env = { TERM: "xterm", SHELL: "/bin/sh", NO_COLOR: "1", NODE: process.execPath, BIN: bin };
  return project.spawn("script", ["-qefc", `exec "$NODE" "$BIN" ${words}`, "/dev/null"], env);
}

describe.runIf(hasScript)("on a terminal", () => {
  test("an approval is asked in place, and what was typed before it does not count", async () => {
    const steps = [
      ...held.steps,
      echo("ship", { depends_on: "a", input: "to production", interrupt: { message: "Ship it?" } }),
    ];
    const last = echo("last", { depends_on: "ship", input: "note: {{ approvals.ship.feedback }}" });
    const project = projectWith({ output: "{{.last}}", steps: [...steps, last] });
    const terminal = onTerminal(project, "run w");
    await terminal.prints(/a +\S+ +began/);
    terminal.child.stdin.write("n\n");
    project.write("go", "");
    await terminal.prints(/Ship it\?[^]*input +to production[^]*Approve\?/);
    terminal.child.stdin.write("y looks fine\n");
    const { code, text } = await terminal.ended;
    expect(code).toBe(0);
    expect(text).toMatch(/✓ last[^]*note: looks fine/);
  });

  test("a question is asked again after a wrong answer, and takes a choice's number", async () => {
    const script = `export default { run: async (_, ctx) => "chose " + (await ctx.question("Colour?", ["red", "blue"])) };`;
    const terminal = onTerminal(createProject({ "workflows/s.mjs": script }), "run s");
    await terminal.prints(/2\) blue[^]*Your answer/);
    terminal.child.stdin.write("green\n");
    await terminal.prints(/Your answer[^]*Your answer/);
    terminal.child.stdin.write("2\n");
    expect(await terminal.ended).toMatchObject({ code: 0, text: expect.stringContaining("chose blue") });
  });

  test("a question that is answered elsewhere is taken back", async () => {
    const project = projectWith(gated);
    await project.serve();
    const terminal = onTerminal(project, "run w");
    await terminal.prints(/Approve\?/);
    await project.cli(["approve", (await project.json("interrupts")).interrupts[0].id]);
    expect(await terminal.ended).toMatchObject({
      code: 0,
      text: expect.stringMatching(/settled meanwhile[^]*shipped/),
    });
  });

  test("Ctrl-C at a question keeps the run, and says how to continue", async () => {
    const project = projectWith(gated);
    const terminal = onTerminal(project, "run w");
    await terminal.prints(/Approve\?/);
    terminal.child.stdin.write("\x03");
    expect(await terminal.ended).toMatchObject({ code: 130, text: expect.stringContaining("regraft runs wait wf_") });
    expect((await project.json("interrupts")).interrupts).toHaveLength(1);
  });

  test("a run's text cannot steer the terminal", async () => {
    const script = `export default { run(_, ctx) { ctx.log("\\x1b]0;title\\x07"); return "\\x1b[2Jgone"; } };`;
    const { text } = await onTerminal(createProject({ "workflows/s.mjs": script }), "run s").ended;
    expect(text).toContain("\\u001b]0;title\\u0007");
    expect(text).toContain("\\u001b[2Jgone");
  });

  test("a secret is not echoed as it is typed", async () => {
    const project = createProject();
    const terminal = onTerminal(project, "secrets set KEY");
    await terminal.prints(/not shown/);
    terminal.child.stdin.write("typed-secret\r");
    expect(await terminal.ended).toMatchObject({ code: 0, text: expect.not.stringContaining("typed-secret") });
    expect((await project.json("secrets")).secrets).toMatchObject([{ name: "KEY" }]);
  });
});
