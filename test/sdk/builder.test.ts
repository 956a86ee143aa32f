import { expect, test } from "vitest";
import { graph } from "../../src/sdk/builder.ts";

const abc = () =>
  graph("g").tool("a", "echo").tool("b", "echo").tool("check", "echo").edge("a", "b").edge("b", "check");

test.each<[string, () => unknown]>([
  ["an id is letters", () => graph("")],
  ["an id is letters", () => abc().tool("a b", "echo")],
  ['the id "input" is reserved', () => abc().tool("input", "echo")],
  ['there is already a node "a"', () => abc().func("a", () => 1)],
  ["needs a function", () => abc().func("d", undefined as never)],
  ["needs the name of what it calls", () => abc().agent("d", {} as never)],
  ['did you mean "interrupt"', () => abc().tool("d", "echo", { interupt: {} } as never)],
  ['has no option "input"', () => abc().func("d", () => 1, { input: 1 } as never)],
  [".input is a function", () => abc().tool("d", "echo", { input: () => 1 })],
  ['no node "chek"; did you mean "check"?', () => abc().edge("a", "chek")],
  ["add a node before naming it", () => abc().start("elsewhere")],
  ["needs the id of a node", () => abc().start()],
  ["is there already", () => abc().edge("a", "b")],
  ["check -> a -> b -> check", () => abc().edge("check", "a")],
  ["a -> a", () => abc().edge("a", "a")],
  ["must be a function", () => abc().edge("a", "check", "x > 1" as never)],
  ["scheduler() takes", () => abc().scheduler({} as never)],
  ["limit() needs", () => abc().limit({})],
  ["a whole number from 1", () => abc().maxParallel(0)],
])("a wrong argument throws as the graph is built: %s", (words, build) => {
  expect(build).toThrow(words);
});

test.each(["start", "end"])("a cycle is found round a very long chain that was built from its %s", (from) => {
  const ids = Array.from({ length: 20_000 }, (_, index) => `n${index}`);
  const built = graph("g");
  for (const id of ids) built.tool(id, "echo");
  const edges = ids.slice(1).map((id, index) => [`n${index}`, id] as const);
  for (const [source, target] of from === "start" ? edges : edges.toReversed()) built.edge(source, target);
  expect(() => built.edge("n19999", "n0")).toThrow("closes a cycle");
});
