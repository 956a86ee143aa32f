import { describe, expect, it } from "vitest";
import { compileCall, overlayStep } from "../../src/definition/index.ts";
import type { JsonObject } from "../../src/model/json.ts";
import { bindings, problemsOf, refusalOf, stepOf, withStep } from "./reading.ts";

describe("a step", () => {
  it.each<[JsonObject, object]>([
    [{}, { name: "b", runIf: "any", timeout: undefined, startTimeout: 3_600_000, retry: undefined, estimate: 1000 }],
    [{ timeout: "none" }, { timeout: Infinity }],
    [{ depends_on: null }, { dependsOn: [] }],
    [{ depends_on: ["a", "a"] }, { dependsOn: [{ step: "a" }] }],
    [
      { depends_on: [{ step: "a", when: "steps.a.ok" }] },
      { dependsOn: [{ when: { source: "steps.a.ok" } }], references: ["a"] },
    ],
    [
      { depends_on: [], items_from: "a" },
      { itemsFrom: ["a"], dependsOn: [{ step: "a" }], flatten: false },
    ],
    [
      { for_each: [1], repeat: { until: "previous > 1", max: 3 } },
      { forEach: { source: [1] }, repeat: { max: 3 } },
    ],
    [
      { retry_policy: {} },
      { retry: { maxAttempts: 3, initialDelay: 100, maxDelay: 30_000, multiplier: 2, jitter: true } },
    ],
    [{ retry_policy: { max_attempts: -1, initial_delay: "2m" } }, { retry: { maxAttempts: 1, maxDelay: 120_000 } }],
    [{ recovery_policy: { handler: "h", memory: "workflow" } }, { recovery: { maxRounds: 5 }, remembers: true }],
    [
      { recovery_policy: { replacement_agent: "x" } },
      { recovery: { strategy: "replace_node", maxRounds: 1, delay: 0, replacement: { agent_type: "x" } } },
    ],
    [{ recovery_policy: { replacement: { input: "{{.a}}" } } }, { references: ["a"] }],
    [{ limit: { rate: "10/s" } }, { limit: { rate: { count: 10, per: 1000 } } }],
    [{ input: "{{ approvals.b.data }} {{.vars.undeclared}}", config: { k: "{{.secrets.K}}" } }, { references: [] }],
    [
      { interrupt: {} },
      { gates: [{ quorum: 1, rejectQuorum: 1, allowSelf: true, onTimeout: "reject", approvers: [] }] },
    ],
    [
      { interrupt: [{ approvers: "leads" }, { notify: { tool: "slack", input: "{{.secrets.K}} {{.a}}" } }] },
      { gates: [{ approvers: ["leads"], allowSelf: false }, { notify: { id: "notify" } }], references: ["a"] },
    ],
  ])("compiles %j", (fields, expected) => {
    expect(stepOf(fields)).toMatchObject(expected);
  });

  it.each<[JsonObject, RegExp]>([
    [{ agent_type: "x" }, /agent_type and tool cannot go together/],
    [{ retry: 3 }, /did you mean "retry_policy"/],
    [{ timeout: "0s" }, /"none"/],
    [{ timeout: "5 minutes" }, /must be a duration/],
    [{ when: null }, /when is empty/],
    [{ interrupt: null }, /interrupt is empty/],
    [{ interrupt: [] }, /empty list/],
    [{ interrupt: { approvers: [] } }, /approvers is an empty list/],
    [{ interrupt: { on_timeout: "escalate", timeout: "1h" } }, /add escalate_to/],
    [{ interrupt: { on_timeout: "escalate", escalate_to: "x" } }, /needs a timeout/],
    [{ interrupt: { escalate_to: "x" } }, /never used/],
    [{ interrupt: { payload: "{{.secrets.K}}" } }, /payload reads secrets.K/],
    [{ when: "secrets.K == 'x'" }, /when reads secrets.K/],
    [{ input: "{{.b}}" }, /own result/],
    [{ input: { note: "{{ approvals.b.data }}", last: "{{.b}}" } }, /own result/],
    [{ input: "see approvals.md: {{ status.b }}" }, /own result/],
    [{ input: "{{.previous}}" }, /no dot before it/],
    [{ input: "{{.language}}" }, /\{\{.vars.language\}\}/],
    [{ depends_on: ["a", { step: "a", when: "true" }] }, /names "a" twice/],
    [{ for_each: "input.files" }, /does not give a list/],
    [{ for_each: [], items_from: "a" }, /cannot go together/],
    [{ repeat: { until: "true" } }, /needs max/],
    [{ limit: { rate: "10/0s" } }, /10\/s/],
    [{ recovery_policy: { strategy: "replace_node" } }, /add replacement_agent/],
    [{ recovery_policy: { strategy: "retry", replacement_agent: "x" } }, /never uses the replacement/],
    [{ recovery_policy: { replacement: { timeout: 5 } } }, /replacement.timeout[^]*5s/],
    [{ recovery_policy: { replacement: { interrupt: {} } } }, /keeps the interrupt/],
    [{ recovery_policy: { replacement: { input: "{{.gone}}" } } }, /uses "gone"/],
  ])("refuses %j", (fields, cause) => {
    expect(problemsOf(withStep(fields))).toEqual([expect.stringMatching(cause)]);
  });
});

describe("an overlay", () => {
  const step = stepOf({ input: "{{.a}}", config: { x: 1, y: 1 }, timeout: "5s", interrupt: { message: "ok?" } });

  it("swaps the target, merges config and keeps the rest", () => {
    const next = overlayStep(step, { agent_type: "careful", config: { y: "{{.input}}" } });
    expect(next).toMatchObject({ target: { kind: "agent", name: "careful" }, timeout: 5000, references: ["a"] });
    expect(next.config?.render(bindings())).toEqual({ x: 1, y: "the input" });
    expect(next.source).not.toHaveProperty("tool");
  });

  it("cannot change the id, the edges or the gates", () => {
    const next = overlayStep(step, { id: "c", depends_on: [], interrupt: [], input: "plain" });
    expect(next).toMatchObject({ id: "b", dependsOn: step.dependsOn, gates: step.gates, references: [] });
  });

  it("is refused with its problems", () => {
    const refusal = refusalOf(() => overlayStep(step, { tol: "x", items_from: "stranger" }));
    expect([refusal.code, refusal.problems.length]).toEqual(["invalid_mutation", 2]);
  });
});

describe("a call", () => {
  it.each([
    ["github.list", "github-list"],
    ["Read {{.x}} / now!", "Read-x-now"],
    ["x".repeat(100), "x".repeat(40)],
    ["?!", "tool"],
  ])("labelled %j has the id %j", (label, id) => {
    const step = compileCall({ kind: "tool", name: "t", label });
    expect(step).toMatchObject({ id, name: label, target: { kind: "tool", name: "t" }, input: undefined });
  });

  it("renders nothing, nor does what is laid over it", () => {
    const data = "{{.secrets.K}} {{";
    const options = { config: { a: data }, interrupt: { message: data }, limit: { key: data, concurrency: 1 } };
    const step = overlayStep(compileCall({ kind: "agent", name: "llm", options }), {
      config: { b: data },
      input: data,
    });
    const rendered = [step.config, step.input, step.gates[0]?.message, step.limit?.key].map((part) =>
      part?.render(bindings()),
    );
    expect(rendered).toEqual([{ a: data, b: data }, data, data, data]);
  });

  it("has one gate if it is a question", () => {
    const { target, gates } = compileCall({ kind: "question", name: "question" });
    expect([target.kind, gates]).toMatchObject(["question", [{ message: { source: "" }, choices: [] }]]);
  });

  it("refuses options that only a file's step has", () => {
    const refusal = refusalOf(() => compileCall({ kind: "step", name: "s", options: { depends_on: "a" } }));
    expect(refusal).toMatchObject({ code: "invalid_call", message: expect.stringContaining('"depends_on"') });
  });
});
