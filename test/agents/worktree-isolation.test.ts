import fs from "node:fs";
import path from "node:path";
import { expect, test } from "vitest";
import { rig, states } from "../kernel/rig.ts";
import { script } from "../scripts/scripted.ts";
import { commit, git, scratch, worktreesOf } from "./worktree-repository.ts";

const plugin = {
  name: "workers",
  agents: {
    /** Appends its name to a.txt, calls the probe with its input, and gives the file as it then is. */
    editor: {
      async run(input, ctx) {
        await ctx.tool("file", { append: "a.txt", content: ` ${input.name}` });
        await ctx.tool("probe", input);
        return ctx.tool("file", { read: "a.txt" });
      },
    },
    where: { run: (_, ctx) => ctx.cwd },
    boss: {
      async run(input, ctx) {
        const options = { agentType: "editor", isolation: "worktree", cleanupPolicy: "destroy_on_completion" };
        return (await ctx.agent(input, options)).output;
      },
    },
  },
};

async function isolated(workflow, options = {}) {
  const dir = scratch();
  commit(dir, { "a.txt": "one", "app/b.txt": "two" });
  const r = await rig(typeof workflow === "function" ? script(workflow) : workflow, {
    dir,
    plugins: [plugin],
    ...options,
  });
  const branches = () => git(dir, "branch", "--list", "--format=%(refname:short)", "regraft/*").split("\n");
  return { r, dir, branches, kept: () => branches().map((branch) => git(dir, "show", `${branch}:a.txt`)) };
}

const edit = (ctx, input, cleanupPolicy?, more?) =>
  ctx.agent(input, { agentType: "editor", isolation: "worktree", cleanupPolicy, ...more });

test.each([
  [undefined, "completes", true],
  ["preserve", "fails", true],
  ["destroy_on_success", "completes", false],
  ["destroy_on_success", "fails", true],
  ["destroy_on_completion", "completes", false],
  ["destroy_on_completion", "fails", false],
])("with the policy %s, the worktree of an agent that %s stays: %s", async (policy, how, stays) => {
  const { r, dir } = await isolated(
    async (ctx) => {
      const { worktree } = await edit(ctx, { name: "x", fails: Number(how === "fails") }, policy).catch((e) => e);
      const read = stays ? ["cat", `${worktree.path}/a.txt`] : ["git", "show", `${worktree.branch}:a.txt`];
      return { ...worktree, work: (await ctx.tool("exec", { command: read })).stdout };
    },
    { alwaysReplay: true },
  );
  const { output }: any = await r.run();
  const name = path.basename(output.path);
  expect(output).toEqual({ path: `${dir}/.regraft-worktrees/${name}`, branch: `regraft/${name}`, work: "one x" });
  expect([worktreesOf(dir), fs.existsSync(output.path)]).toEqual([stays ? [name] : [], stays]);
  expect(git(dir, "status", "--porcelain")).toBe("");
});

test("agents that work at once each have their own, and cwd leads to its counterpart", async () => {
  const { r, kept } = await isolated(async (ctx) => {
    await ctx.parallel(["x", "y", "z"].map((name) => () => edit(ctx, { name }, "destroy_on_success")));
    return ctx.agent("", { agentType: "where", isolation: "worktree", cwd: "app" });
  });
  const { output }: any = await r.run();
  expect(output.output).toBe(`${output.worktree.path}/app`);
  expect(kept().toSorted()).toEqual(["one", "one x", "one y", "one z"]);
});

test.each([
  ["destroy_on_completion", 0],
  ["destroy_on_success", 1],
])("a cancelled agent is cleaned up under %s, and a resume goes on from its work", async (policy, left) => {
  const { r, dir, kept } = await isolated((ctx) => edit(ctx, { name: "x", hold: true }, policy));
  const id = await r.start();
  await r.started("x");
  await r.engine.cancel(id);
  expect((await r.engine.wait(id)).status).toBe("cancelled");
  expect(worktreesOf(dir)).toEqual(Array(left).fill(expect.not.stringContaining("*")));
  r.release("x");
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).output).toMatchObject({ output: "one x" });
  expect([worktreesOf(dir), kept()]).toEqual([[], ["one x"]]);
});

test("a failed agent is resumed in its worktree made anew, and a fork starts over in its own", async () => {
  const { r, kept } = await isolated({
    steps: [
      {
        id: "a",
        agent_type: "editor",
        input: { name: "x", fails: 1 },
        config: { isolation: "worktree", cleanup_policy: "destroy_on_completion" },
      },
      { id: "b", tool: "echo", depends_on: "a" },
    ],
  });
  const { id, status } = await r.run();
  expect([status, kept()]).toEqual(["failed", ["one x"]]);
  const fork = await r.engine.fork(id, "b");
  expect((await r.engine.wait(fork.id)).output).toEqual({ b: "one x" });
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).output).toEqual({ b: "one x" });
  expect(kept()).toEqual(["one x", "one x"]);
});

test("a restart at any stage leaves one branch with the work done once", async () => {
  const { r, dir, kept } = await isolated((ctx) => edit(ctx, { name: "x", hold: true }, "destroy_on_success"));
  const id = await r.start();
  await r.event(id, "step.started", "main/editor.worktree");
  await r.restart();
  await r.started("x");
  await r.restart();
  r.release("x");
  await r.event(id, "step.started", "main/editor.cleanup");
  await r.restart();
  expect((await r.engine.wait(id)).output).toMatchObject({ output: "one x" });
  expect([worktreesOf(dir), kept()]).toEqual([[], ["one x"]]);
});

test("retries and replacements share the worktree", async () => {
  const { r, kept } = await isolated((ctx) =>
    edit(ctx, { name: "x", fails: 2 }, "destroy_on_success", {
      retry: { maxAttempts: 2, initialDelay: 0 },
      recovery: { replacement: { input: { name: "y" } } },
    }),
  );
  expect((await r.run()).output).toMatchObject({ output: "one x x y" });
  expect(kept()).toEqual(["one x x y"]);
});

test("its own run cannot remove a worktree that an agent is in, and the loser of a race is cleaned up", async () => {
  const { r, dir, kept } = await isolated(async (ctx) => {
    void edit(ctx, { name: "x", hold: true }, "destroy_on_completion");
    await ctx.waitFor("go");
    const [{ name }] = await ctx.tool("worktree", { list: true });
    return ctx.tool("worktree", { remove: name }).catch((error) => error.code);
  });
  const id = await r.start();
  await r.started("x");
  await r.engine.signal(id, "go");
  expect((await r.engine.wait(id)).output).toBe("worktree_in_use");
  expect([worktreesOf(dir), kept()]).toEqual([[], ["one x"]]);
});

test("nested worktrees are cleaned up from the inside, whatever tools and rules their agents have", async () => {
  const terms = { agentType: "boss", allowedTools: ["editor", "file", "probe"], approve: [{ tool: "work*" }] };
  const { r, dir, kept } = await isolated((ctx) =>
    edit(ctx, { name: "x", hold: true }, "destroy_on_completion", terms),
  );
  const id = await r.start();
  await r.started("x");
  await r.engine.cancel(id);
  await r.engine.wait(id);
  expect([worktreesOf(dir), kept()]).toEqual([[], ["one", "one x"]]);
});

test("no worktree is made for an agent that is rejected", async () => {
  const { r, branches } = await isolated((ctx) => edit(ctx, { name: "x" }, "preserve", { interrupt: {} }));
  const id = await r.start();
  const [{ id: interrupt }] = await r.asked(id);
  await r.engine.answer(interrupt, { approved: false });
  expect([(await r.engine.wait(id)).error?.code, branches()]).toEqual(["rejected", [""]]);
});

test.each(["cancel", "pause"])("outside a repository the agent never starts, until a resume (%s)", async (policy) => {
  const dir = scratch();
  const step = { id: "a", agent_type: "editor", input: { name: "x" }, config: { isolation: "worktree" } };
  const r = await rig({ on_failure: policy, steps: [step] }, { dir, plugins: [plugin] });
  const id = await r.start();
  const stopped = await r.engine.wait(id, { orAttention: true });
  expect([stopped.error?.code, states(stopped).a, r.called()]).toEqual(["not_a_repository", "failed", []]);
  commit(dir);
  await r.engine.resume(id);
  expect((await r.engine.wait(id)).output).toEqual({ a: "one x" });
  expect(worktreesOf(dir)).toEqual([expect.stringMatching(/^a-[\da-f]+$/)]);
});

test.each([
  [{ isolation: "container" }, 'config.isolation must be "worktree", not "container"'],
  [{ cleanupPolicy: "destroy" }, "config.cleanup_policy must be preserve or destroy_on_success or"],
])("%j is refused", async (options, message) => {
  const { r } = await isolated((ctx) => edit(ctx, { name: "x" }, undefined, options));
  expect([(await r.run()).error?.message, r.called()]).toEqual([expect.stringContaining(message), []]);
});
