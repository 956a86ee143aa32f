import { describe, expect, test, vi } from "vitest";
import { z } from "zod";
import { compileDefinition } from "../../../src/definition/index.ts";
import { asWorkflowModule } from "../../../src/host/replay/workflow-module.ts";
import { defaultLimits } from "../../../src/model/limits.ts";
import { ownScheduler } from "../../../src/model/workflow.ts";
import { graph } from "../../../src/sdk/builder.ts";
import { defineScript } from "../../../src/sdk/script.ts";

/** Every document must also be one that the engine accepts. */
function load(exported: unknown) {
  const module = asWorkflowModule(exported, "file")!;
  compileDefinition({ ...module.definition, code: "code" }, defaultLimits);
  return module;
}

const run = () => null;

test.each([undefined, null, 1, [], () => 1, { name: "p", tools: {} }])("%j is no workflow", (exported) => {
  expect(asWorkflowModule(exported, "file")).toBeUndefined();
});

describe("a script", () => {
  test("has its metadata in its document", () => {
    const input = { type: "object" };
    const script = {
      name: "s",
      description: "d",
      whenToUse: "w",
      phases: ["A", { title: "B" }],
      input,
      budget: { usd: 1 },
    };
    expect(load({ ...script, maxConcurrency: 2, run }).definition).toEqual({
      id: "s",
      shape: "script",
      document: {
        id: "s",
        description: "d",
        metadata: { whenToUse: "w", phases: [{ title: "A" }, { title: "B" }] },
        input_schema: input,
        budget: { usd: 1 },
        max_parallel: 2,
      },
    });
  });

  test("is named for its file and runs sixteen calls at once by default", () => {
    expect(load({ run }).definition.document).toEqual({ id: "file", metadata: {}, max_parallel: 16 });
  });

  test("gets its input as its Standard Schema gives it back", async () => {
    const { definition, script } = load(
      defineScript({ input: z.object({ a: z.string().trim() }), run: (args) => args.a }),
    );
    expect(definition.document.input_schema).toMatchObject({ required: ["a"] });
    expect(await script?.({ a: " x " }, {} as never)).toBe("x");
    await expect(script?.({ a: 1 }, {} as never)).rejects.toMatchObject({ code: "invalid_input", permanent: true });
  });

  test.each([
    [{ run: 1 }, "run must be a function"],
    [{ run, name: 5 }, "name must be text"],
    [{ run, budjet: {} }, 'did you mean "budget"'],
    [{ run, phases: "A" }, "phases must be a list"],
    [{ run, maxConcurrency: 0 }, "maxConcurrency must be"],
    [{ run, budget: { tokens: NaN } }, ".budget.tokens is NaN"],
  ])("is refused when malformed: %j", (exported, words) => {
    expect(() => load(exported)).toThrow(
      expect.objectContaining({ code: "invalid_plugin", message: expect.stringContaining(words) }),
    );
  });
});

describe("a graph", () => {
  test("is a steps document of what its start reaches, one node at a time", () => {
    const built = graph("g", { onFailure: "pause" })
      .func("a", run, { retry: { maxAttempts: 2 } })
      .tool("stray", "echo")
      .agent("b", "llm", { input: { myKey: "{{.a}}" }, interrupt: { message: "Go?" } })
      .workflow("c", "child", { runIf: "all", estimate: 20 })
      .edge("a", "b", () => true)
      .edge("b", "c")
      .edge("stray", "c")
      .start("a")
      .limit({ rate: "10/s" });
    expect(load(built).definition).toEqual({
      id: "g",
      shape: "graph",
      document: {
        id: "g",
        on_failure: "pause",
        max_parallel: 1,
        limit: { rate: "10/s" },
        steps: [
          { id: "a", func: true, retry_policy: { max_attempts: 2 } },
          {
            id: "b",
            agent_type: "llm",
            input: { myKey: "{{.a}}" },
            interrupt: { message: "Go?" },
            depends_on: [{ step: "a", predicate: true }],
          },
          { id: "c", workflow: "child", run_if: "all", estimate: "20ms", depends_on: ["b"] },
        ],
      },
    });
  });

  test("is recognised when another copy of the SDK built it", async () => {
    vi.resetModules();
    const other = await import("../../../src/sdk/builder.ts");
    expect(other.graph).not.toBe(graph);
    expect(load(other.graph("g").func("a", run).start("a").maxParallel(3)).definition.document.max_parallel).toBe(3);
  });

  test("needs a start", () => {
    expect(() => load(graph("g").func("a", run))).toThrow('has no start; end it with .start("a")');
  });

  test("records only what a function writes, and leaves the given state alone", async () => {
    const given = { input: [1] };
    const built = graph<Record<string, number[]>>("g").func("a", (state) => {
      const list = state.get("input");
      list.push(2);
      state.set("__proto__", list);
      list.push(3);
      return [state.get("__proto__"), state.get("constructor") ?? "absent"];
    });
    const { output, writes } = await load(built.start("a")).func("a", given, {});
    expect([output, JSON.stringify(writes), given]).toEqual([
      [[1, 2], "absent"],
      '{"__proto__":[1,2]}',
      { input: [1] },
    ]);
  });

  test("takes a write under a function's own id as its result, and refuses one that is not JSON", async () => {
    const built = graph("g")
      .func("a", (state) => state.set("a", 5))
      .func("b", (state) => state.set("x", NaN));
    const module = load(built.start("a", "b"));
    expect((await module.func("a", {}, {})).output).toBe(5);
    await expect(module.func("b", {}, {})).rejects.toThrow('state.set("x") is not JSON');
  });

  test("names the edges whose conditions are false, and lets none of them write", async () => {
    const built = graph<{ n: number }>("g");
    for (const id of ["a", "b", "c", "d", "z"]) built.tool(id, "echo").start(id);
    built
      .edge("a", "z", (state) => state.get("n") > 3)
      .edge("b", "z", async (state) => state.get("n") <= 3)
      .edge("c", "z");
    built.edge("d", "z", (state) => Reflect.get(state, "set")("n", 1));
    expect(await load(built).deadEdges("z", ["a", "b", "c"], { n: 5 })).toEqual(["b"]);
    await expect(load(built).deadEdges("z", ["d"], {})).rejects.toThrow("cannot change the state");
  });

  test("may bring its own scheduler", async () => {
    const module = load(
      graph("g")
        .func("a", run)
        .start("a")
        .scheduler({ select: (ready) => ready.at(-1)!.id }),
    );
    expect(module.definition.document.scheduler).toBe(ownScheduler);
    expect(await module.select(["x", "y"].map((id) => ({ id, priority: 0, estimateMs: 1 })))).toBe("y");
  });
});
