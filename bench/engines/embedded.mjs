// Regraft as a library, on an SQLite file. Its steps run in this process, as LangGraph's do.
import path from "node:path";
import { nameOf, step, sum } from "../work.mjs";
import { documentOf } from "./regraft-project.mjs";

const plugin = {
  name: "bench",
  tools: { step: { run: step }, sum: { run: (outputs) => sum(Object.values(outputs)) } },
};

export default {
  peer: false,
  inProcess: true,
  packages: [],
  async start(dir, shapes) {
    const { createEngine } = await import("../../dist/runtime/index.js");
    const byName = new Map(shapes.map((shape) => [nameOf(shape), shape]));
    const workflows = [...byName].map(([id, shape]) => ({ id, ...documentOf(shape) }));
    const engine = await createEngine({ store: path.join(dir, "regraft.db"), plugins: [plugin], workflows });
    return {
      async run(shape, input) {
        const { status, output, error } = await engine.run(nameOf(shape), input);
        if (status !== "completed") throw new Error(`the run did not complete: ${error?.message}`);
        return output;
      },
      stop: () => engine.close(),
    };
  },
};
