import {
  type CallToolResult,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  type Tool,
} from "@modelcontextprotocol/client";
import type { Fault } from "../../model/calls.ts";
import { isObject, type Json, type JsonObject } from "../../model/json.ts";
import type { McpTool } from "../../model/mcp.ts";
import { copyJson } from "../../sdk/json-copy.ts";
import { faultOf } from "../executor/fault.ts";
import type { Mask } from "../mask.ts";
import { unanswered } from "./http.ts";

/** `unsent` is true when the server is sure not to have carried the request out, and its session is of no more use. */
export type Trouble = Fault & { readonly unsent?: boolean };

const jsonOf = (value: unknown, mask: Mask): Json =>
  mask.value(copyJson(value, { what: "the server's answer", code: "invalid_output" }));

export function toolOf({ name, title, description, inputSchema, outputSchema }: Tool, mask: Mask): McpTool {
  return {
    name: mask.text(name),
    description: mask.text(description ?? title ?? ""),
    inputSchema: jsonOf(inputSchema, mask),
    ...(outputSchema && { outputSchema: jsonOf(outputSchema, mask) }),
  };
}

/** Structured content, or else the text. Images and other bytes come beside both, as parts of a prompt. */
export function outputOf({ content, structuredContent, isError }: CallToolResult, mask: Mask): Json {
  const lines: string[] = [];
  const files: JsonObject[] = [];
  const attach = (data: string, type = "application/octet-stream"): void =>
    void files.push({ file: `data:${type};base64,${data}`, media_type: type });
  for (const part of content) {
    if (part.type === "text") lines.push(part.text);
    else if (part.type === "resource_link") lines.push(part.uri);
    else if (part.type !== "resource") attach(part.data, part.mimeType);
    else if ("text" in part.resource) lines.push(part.resource.text);
    else attach(part.resource.blob, part.resource.mimeType);
  }
  const text = lines.join("\n");
  const output = files.length > 0 ? { text, files, data: structuredContent } : (structuredContent ?? text);
  if (!isError) return jsonOf(output, mask);
  const error = new Error(mask.text(text) || "the tool failed, and did not say why");
  throw Object.assign(error, { code: "tool_failed", output: jsonOf(structuredContent ?? null, mask) });
}

export const isTimeout = (error: unknown): boolean =>
  error instanceof SdkError && error.code === SdkErrorCode.RequestTimeout;

/** Whether a server has refused the handshake because it speaks only the revisions that have none. */
export function wantsNewerProtocol(error: unknown): boolean {
  const code: number = ProtocolErrorCode.UnsupportedProtocolVersion;
  return error instanceof ProtocolError ? error.code === code : error instanceof SdkHttpError && error.status === 400;
}

/** What a failed request means. The message goes on from the server's name; `fate` is that of its process. */
export function troubleOf(error: unknown, fate: string | undefined, mask: Mask): Trouble {
  const { message } = faultOf(error, mask);
  if (error instanceof SdkHttpError) {
    const { status } = error;
    const said = `answered HTTP ${status} (${message.replace(/^Error POSTing to endpoint: /, "").slice(0, 300)})`;
    if (status === 401 || status === 403) {
      return { code: "tool_failed", message: `${said}; check its headers and their secrets`, permanent: true };
    }
    // The protocol has 404 for an unknown session, and many servers give 400.
    const unsent = status === 404 || status === 400;
    return { code: "unavailable", message: said, unsent, outcomeUnknown: status >= 500 };
  }
  if (error instanceof ProtocolError && error.data !== unanswered) {
    const invalid: number = ProtocolErrorCode.InvalidParams;
    const permanent = error.code === invalid;
    return { code: permanent ? "invalid_input" : "tool_failed", message: `refused the request: ${message}`, permanent };
  }
  if (error instanceof SdkError && error.code === SdkErrorCode.InvalidResult) {
    return { code: "invalid_output", message: `broke the protocol: ${message}`, outcomeUnknown: true };
  }
  const cause = isObject(error) && isObject(error.cause) ? error.cause.code : undefined;
  if (cause === "ECONNREFUSED" || cause === "ENOTFOUND" || cause === "EAI_AGAIN") {
    return { code: "unavailable", message: `cannot be reached (${message})`, unsent: true };
  }
  return { code: "crashed", message: fate ?? `gave no answer (${message})`, outcomeUnknown: true };
}
