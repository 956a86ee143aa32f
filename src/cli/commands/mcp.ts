import { Console } from "node:console";
import { once, setMaxListeners } from "node:events";
import { serveStdio, StdioServerTransport } from "@modelcontextprotocol/server/stdio";
import { defaultLimits } from "../../model/limits.ts";
import type { Invocation } from "../invocation.ts";
import { createServer } from "../mcp/server.ts";
import { shareSession } from "../mcp/shared-session.ts";

/** Serves until the client closes stdin, or a signal comes. */
export async function mcp(invocation: Invocation): Promise<void> {
  const { io } = invocation;
  // With no daemon the bundled tools run in this process, and what their libraries print is not protocol.
  globalThis.console = new Console(process.stderr);
  setMaxListeners(0, io.stopping);
  const releaseSignals = io.catchSignals();
  const sessions = shareSession(invocation);
  try {
    // A wrong folder, address or token is told at once, and not on each request.
    await sessions.use(async () => {});
    const transport = new StdioServerTransport(io.stdin, process.stdout, {
      maxBufferSize: 2 * defaultLimits.valueBytes,
    });
    const ended = Promise.race([once(io.stdin, "end"), once(io.stdin, "pause"), once(io.stopping, "abort")]);
    const onerror = (error: Error): void => io.note(`warning: ${error.message}`);
    const served = serveStdio(() => createServer(sessions), { transport, onerror });
    if (io.terminal.stdin) io.note("This speaks MCP on stdin and stdout; have an MCP client start it. Ctrl-C ends it.");
    await ended;
    await served.close();
  } finally {
    await sessions.close();
    releaseSignals();
  }
}
