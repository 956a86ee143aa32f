import { setTimeout as delay } from "node:timers/promises";
import {
  isJSONRPCRequest,
  type JSONRPCMessage,
  ProtocolErrorCode,
  StreamableHTTPClientTransport,
} from "@modelcontextprotocol/client";
import type { McpAddress } from "../../model/mcp.ts";
import type { Line } from "./line.ts";

type SendOptions = Parameters<StreamableHTTPClientTransport["send"]>[1];

const farewellMilliseconds = 1000;

/** The `data` of the error that stands in for an answer which will never come. */
export const unanswered = "regraft: the response ended with no answer";

class HttpTransport extends StreamableHTTPClientTransport {
  /** Left to itself, the library waits for the answer to a broken stream until the request times out. */
  override send(message: JSONRPCMessage, options?: SendOptions): Promise<void> {
    if (!isJSONRPCRequest(message)) return super.send(message, options);
    const error = { code: ProtocolErrorCode.InternalError, message: "the response was cut off", data: unanswered };
    // The client drops an answer to a request that has had one.
    const onRequestStreamEnd = (): void => {
      options?.onRequestStreamEnd?.();
      this.onmessage?.({ jsonrpc: "2.0", id: message.id, error });
    };
    return super.send(message, { ...options, onRequestStreamEnd });
  }

  override async close(): Promise<void> {
    await Promise.race([this.terminateSession().catch(() => {}), delay(farewellMilliseconds, null, { ref: false })]);
    await super.close();
  }
}

export function openHttp({ url, headers }: Extract<McpAddress, { url: unknown }>): Line {
  return { transport: new HttpTransport(new URL(url), { requestInit: { headers } }), fate: () => undefined };
}
