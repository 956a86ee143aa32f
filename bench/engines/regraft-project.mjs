// The project folder that a user of Regraft would write for each shape.
import fs from "node:fs";
import path from "node:path";
import { nameOf, upTo } from "../work.mjs";

const plugin = `import { step, sum } from "./_work.mjs";

let steps = 0;

export default {
  name: "bench",
  tools: {
    step: { run: (input) => (steps++, step(input)) },
    sum: { run: (outputs) => sum(Object.values(outputs)) },
    steps: { run: () => steps },
    hold: { run: (_, ctx) => new Promise((resolve) => ctx.signal.addEventListener("abort", () => resolve(null))) },
  },
};
`;

const row = (size) => upTo(size).map((n) => ({ id: `s${n}`, tool: "step", depends_on: n === 0 ? [] : [`s${n - 1}`] }));

const joined = (size, steps, dependencies) => ({
  max_parallel: size,
  output: "{{.sum}}",
  steps: [...steps, { id: "sum", tool: "sum", depends_on: dependencies }],
});

const documents = {
  chain: (size) => ({ output: `{{.s${size - 1}}}`, steps: row(size) }),
  held: (size) => ({ steps: row(size).with(0, { id: "s0", tool: "hold" }) }),
  "fan-out"(size) {
    const steps = upTo(size).map((n) => ({ id: `s${n}`, tool: "step", input: n }));
    return joined(
      size,
      steps,
      steps.map(({ id }) => id),
    );
  },
  "for-each": (size) =>
    joined(size, [{ id: "each", tool: "step", for_each: "{{.input}}", input: "{{.item}}" }], ["each"]),
};

/** How each script ends. A parked one also says how many steps its plugin has run since that last started. */
const endings = {
  script: "return value;",
  parked: `await ctx.waitFor("go");\n    return JSON.stringify([value, await ctx.tool("steps", null)]);`,
};

const scriptOf = (shape) => `export default {
  name: "${nameOf(shape)}",
  async run(value, ctx) {
    for (let call = 0; call < ${shape.size}; call++) value = await ctx.tool("step", value);
    ${endings[shape.kind]}
  },
};
`;

export const documentOf = ({ kind, size }) => documents[kind](size);

export const inputOf = ({ kind, size }, input) => (kind === "for-each" ? upTo(size) : input);

export function writeProject(dir, shapes) {
  for (const folder of ["plugins", "workflows"]) fs.mkdirSync(path.join(dir, folder));
  fs.copyFileSync(new URL("../work.mjs", import.meta.url), path.join(dir, "plugins/_work.mjs"));
  fs.writeFileSync(path.join(dir, "plugins/bench.mjs"), plugin);
  for (const shape of shapes) {
    const file = path.join(dir, "workflows", nameOf(shape));
    if (shape.kind in endings) fs.writeFileSync(`${file}.mjs`, scriptOf(shape));
    else fs.writeFileSync(`${file}.json`, JSON.stringify(documentOf(shape)));
  }
}
