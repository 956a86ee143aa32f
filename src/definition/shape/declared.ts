import { oneOrMany, orBlank, record } from "./collections.ts";
import { filledText, number, text } from "./scalars.ts";
import type { Infer } from "./shape.ts";
import { approve } from "./step.ts";

const namedByFile = { message: "the name is that of the file", hint: "remove name, and rename the file if need be" };

/** A `*.agent.yaml`. A blank limit, parent or rule would quietly mean none, so those are refused. */
export const profileFile = record(
  {
    description: orBlank(text),
    extends: filledText,
    model: orBlank(filledText),
    provider: orBlank(filledText),
    system: orBlank(text),
    tools: oneOrMany(filledText, 0),
    approve,
    max_steps: number("integer", 1),
    max_cost_usd: number("number", 0),
  },
  {
    refused: { name: namedByFile, allowed_tools: { message: 'unknown key "allowed_tools"', hint: 'write "tools"' } },
  },
);

export type ProfileSpec = Infer<typeof profileFile>;
