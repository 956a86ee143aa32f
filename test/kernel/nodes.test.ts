import { expect, test } from "vitest";
import { rig, states } from "./rig.ts";

const edges = (...list) =>
  list
    .map((text) => text.split(" "))
    .map(([source, target, branch]) => ({ source, target, ...(branch && { branch }) }));
const echo = (id, inputs, settings = {}) => ({ id, type: "echo", inputs, settings });
const outputOf = (run, id) => run.steps.find((step) => step.id === id).output;

test("nodes named for their plugins pass values on, and the last two overlap in time", async () => {
  const arrived: (() => void)[] = [];
  // Neither can end until both have begun.
  const meet = async ({ text }) => {
    await new Promise<void>((resolve) => {
      if (arrived.push(resolve) === 2) for (const release of arrived) release();
    });
    return text;
  };
  const tools = {
    draft: { run: ({ topic }) => ({ words: `on ${topic}` }) },
    "type-set": { run: ({ words }) => ({ page: `<${words}>` }) },
    "web-host": { run: ({ page }) => ({ url: `/${page}` }) },
    mail: { run: meet },
    feed: { run: meet },
  };
  const nodes = [
    { id: "draft", inputs: { topic: "owls" } },
    { id: "type-set", inputs: { words: "$draft.words" } },
    { id: "web-host", inputs: { page: "$type-set.page" } },
    { id: "mail", inputs: { text: "Read $web-host.url" } },
    { id: "feed", inputs: { text: "$draft.words at $web-host.url for $5" } },
  ];
  const r = await rig(
    { nodes, edges: edges("draft type-set", "type-set web-host", "web-host mail", "web-host feed") },
    { plugins: [{ name: "press", tools }] },
  );
  expect((await r.run()).output).toEqual({ mail: ["Read /<on owls>"], feed: ["on owls at /<on owls> for $5"] });
});

const routed = (more, moreEdges) => ({
  nodes: [
    { id: "start", type: "starter" },
    echo("orders", "{{.input}}"),
    { id: "large", type: "condition", inputs: { left: "$orders", operator: "gt", right: 10 } },
    echo("review", "review $orders"),
    ...more,
  ],
  edges: edges("start orders", "orders large", "large review true", ...moreEdges),
});

test.each([
  [
    [20, 1, 30],
    ["review 20", "accept 1", "review 30"],
  ],
  [[1], ["accept 1"]],
  [20, ["review 20"]],
])("the branches of a condition over %j come together again in order", async (input, merged) => {
  const more = [echo("accept", "accept $orders"), { id: "merge", type: "echo" }];
  const r = await rig(routed(more, ["large accept false", "review merge", "accept merge"]));
  expect(outputOf(await r.run(input), "merge")).toEqual(merged);
});

test.each([
  [[1, 20], ["20: review 20"]],
  [[1, 2], null],
  [[1], null],
])("a join of %j with one branch has only the items that took it", async (input, joined) => {
  const r = await rig(routed([echo("join", "$orders: $review")], ["orders join", "review join"]));
  expect(outputOf(await r.run(input), "join")).toEqual(joined);
});

test("a disabled node hands on its items", async () => {
  const nodes = [echo("list", [1, 2]), echo("off", "changed", { disabled: true }), { id: "last", type: "echo" }];
  const r = await rig({ nodes, edges: edges("list off", "off last") });
  expect((await r.run()).output).toEqual({ last: [1, 2] });
});

test("a failure blocks only what follows it, unless retries or continueOnError get past it", async () => {
  const failing = (id, settings) => ({ id, type: "probe", inputs: { name: id, fails: 1 }, settings });
  const nodes = [failing("a", {}), failing("b", { maxRetries: 1 }), failing("c", { continueOnError: true })];
  const r = await rig({
    nodes: [...nodes, echo("a2", 1), echo("b2", 1), echo("c2", 1)],
    edges: edges("a a2", "b b2", "c c2"),
  });
  const run = await r.run();
  expect(run.status).toBe("failed");
  expect(states(run)).toMatchObject({ a2: "skipped:blocked", b2: "completed", c2: "completed" });
});
