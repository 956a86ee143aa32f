import type { Transport } from "@modelcontextprotocol/client";

/** What carries the messages of one connection: a process's pipes, or HTTP. */
export interface Line {
  readonly transport: Transport;
  /** What became of the server, once that is known. It goes on from the server's name. */
  fate(): string | undefined;
}
