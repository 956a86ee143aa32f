// LangGraph in this process, writing a checkpoint to SQLite, with fsync, before each next step.
import { randomUUID } from "node:crypto";
import path from "node:path";
import { nameOf, step, upTo } from "../work.mjs";

/** A graph's cost for each step grows with its nodes, so a longer chain than this is faster as one node in a loop. */
const longestRow = 10;

function chain({ Annotation, StateGraph, START, END }, size) {
  const graph = new StateGraph(Annotation.Root({ value: Annotation(), done: Annotation() }));
  if (size <= longestRow) {
    const nodes = upTo(size).map((index) => [`s${index}`, ({ value }) => ({ value: step(value) })]);
    return graph.addSequence(nodes).addEdge(START, "s0");
  }
  return graph
    .addNode("step", ({ value, done = 0 }) => ({ value: step(value), done: done + 1 }))
    .addEdge(START, "step")
    .addConditionalEdges("step", ({ done }) => (done < size ? "step" : END));
}

function fanOut({ Annotation, Send, StateGraph, START }, size) {
  const total = Annotation({ reducer: (sum, output) => sum + Number(output), default: () => 0 });
  return new StateGraph(Annotation.Root({ value: Annotation(), total }))
    .addNode("step", ({ value }) => ({ total: step(value) }))
    .addConditionalEdges(START, () => upTo(size).map((value) => new Send("step", { value })));
}

export default {
  peer: true,
  inProcess: true,
  node: { least: 22, why: "LangGraph's SQLite driver is prebuilt only for Node 22 and later" },
  packages: ["@langchain/langgraph", "@langchain/langgraph-checkpoint-sqlite"],
  async start(dir, shapes) {
    const [langgraph, { SqliteSaver }] = await Promise.all([
      import("@langchain/langgraph"),
      import("@langchain/langgraph-checkpoint-sqlite"),
    ]);
    const checkpointer = SqliteSaver.fromConnString(path.join(dir, "checkpoints.db"));
    // As shipped it does not fsync a commit.
    checkpointer.db.pragma("journal_mode = WAL");
    checkpointer.db.pragma("synchronous = FULL");
    const compile = ({ kind, size }) => (kind === "chain" ? chain : fanOut)(langgraph, size).compile({ checkpointer });
    const graphs = new Map(shapes.map((shape) => [nameOf(shape), compile(shape)]));
    return {
      async run(shape, value) {
        const options = {
          configurable: { thread_id: randomUUID() },
          durability: "sync",
          recursionLimit: shape.size + 10,
        };
        const state = await graphs.get(nameOf(shape)).invoke({ value }, options);
        return shape.kind === "chain" ? state.value : state.total;
      },
      stop: () => checkpointer.db.close(),
    };
  },
};
