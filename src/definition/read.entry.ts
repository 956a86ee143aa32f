import type { ReadReply, ReadRequest } from "./read-async.ts";
import { readWorkflow } from "./workflow.ts";

// The listener keeps this process alive until its parent has the reply and disconnects, or dies.
process.on("message", ({ source, limits }: ReadRequest) => {
  const { workflow, problems } = readWorkflow(source, limits);
  const reply: ReadReply = { definition: workflow && JSON.stringify(workflow.definition), problems };
  process.send?.(reply);
});
