import type { Json } from "./json.ts";

type Texts = Readonly<Record<string, string>>;

/** How to reach an MCP server. The values of `env` and `headers` may be templates that read secrets. */
export type McpAddress =
  | { readonly command: readonly string[]; readonly cwd: string; readonly env: Texts }
  | { readonly url: string; readonly headers: Texts };

/** One version of a `*.mcp.yaml`. */
export interface McpServer {
  readonly name: string;
  /** The hash of the rest, which its offers carry. */
  readonly code: string;
  readonly address: McpAddress;
}

/** A tool as its server lists it, without the server's name. */
export interface McpTool {
  readonly name: string;
  readonly description: string;
  readonly inputSchema: Json;
  readonly outputSchema?: Json;
}
