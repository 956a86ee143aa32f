import type { CallToolResult } from "@modelcontextprotocol/server";
import { RunStatus } from "../../gen/regraft/v1/common_pb.ts";
import type { Run } from "../../gen/regraft/v1/run_pb.ts";
import { asText, isObject } from "../../model/json.ts";
import { describeWaits } from "../follow/waits.ts";
import { failureText, hasEnded, word } from "../format/words.ts";
import { valueOf } from "../replies.ts";
import type { Session } from "../session.ts";
import { waitTool } from "./tools.ts";

export const toolError = (text: string): CallToolResult => ({ content: [{ type: "text", text }], isError: true });

async function describe(session: Session, run: Run): Promise<CallToolResult> {
  const { id, error } = run;
  const status = word(RunStatus, run.status);
  if (run.status === RunStatus.COMPLETED) {
    const output = await valueOf(session, run.output, run.outputRef);
    const text = output === null ? `Run ${id} completed, with no output.` : asText(output);
    return { content: [{ type: "text", text }], ...(isObject(output) && { structuredContent: output }) };
  }
  if (hasEnded(run)) {
    const cause = error ? `${error.stepId && ` at ${error.stepId}`}: ${failureText(error)}` : ".";
    return toolError(`Run ${id} ${run.status === RunStatus.FAILED ? "" : "was "}${status}${cause}`);
  }
  const text = [
    `Run ${id} has not finished: it is ${status}. Only a person may move it on, so show the user this:`,
    ...(await describeWaits(session, run)),
    `Afterwards, call ${waitTool.name} with {"run_id":"${id}"} for the result. Calling the workflow again starts another run.`,
  ].join("\n");
  return { content: [{ type: "text", text }], structuredContent: { run_id: id, status, message: text } };
}

/** A run that has ended, or that needs somebody, as the answer to a call. */
export async function resultOf(session: Session, run: Run): Promise<CallToolResult> {
  return { ...(await describe(session, run)), _meta: { "regraft/run_id": run.id } };
}
