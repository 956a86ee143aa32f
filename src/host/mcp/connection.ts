import { Client, type Tool } from "@modelcontextprotocol/client";
import { formatDuration } from "../../model/duration.ts";
import { messageOf } from "../../model/errors.ts";
import { installedVersion } from "../../model/installation.ts";
import type { Json, JsonObject } from "../../model/json.ts";
import type { McpAddress, McpTool } from "../../model/mcp.ts";
import type { ToolContext } from "../../sdk/plugin.ts";
import type { RunnerSetting } from "../local-runner.ts";
import type { Mask } from "../mask.ts";
import { openHttp } from "./http.ts";
import type { Line } from "./line.ts";
import { isTimeout, outputOf, toolOf, type Trouble, troubleOf, wantsNewerProtocol } from "./outcomes.ts";
import { startProcess } from "./stdio.ts";

/** One life of a server's process, or one session with it. */
export interface Connection {
  call(tool: string, input: JsonObject, ctx: ToolContext): Promise<Json>;
  /** Resolves once `listed` has been told the tools as they are now. */
  list(): Promise<void>;
  takesCalls(): boolean;
  /** Has it close as soon as it has no calls. */
  retire(): void;
  close(): Promise<void>;
  readonly gone: Promise<void>;
}

export interface ConnectionOptions {
  readonly name: string;
  /** With its secrets in place. */
  readonly address: McpAddress;
  readonly mask: Mask;
  readonly setting: RunnerSetting;
  readonly listed: (tools: McpTool[]) => void;
}

/** A step's own timeout ends a call. The library's would after a minute, and this is the longest that a timer takes. */
const never = 2 ** 31 - 1;
const mostPages = 1000;

export function connect({ name, address, mask, setting, listed }: ConnectionOptions): Connection {
  const { logger, patience } = setting;
  const timeout = patience.server;
  let line: Line | undefined;
  let tools = new Map<string, Tool>();
  let [busy, retired, started, lastAsked, lastHeard] = [0, false, false, 0, 0];
  let closing: Promise<void> | undefined;
  let markGone = (): void => {};
  const gone = new Promise<void>((resolve) => (markGone = resolve));

  const failure = ({ message, ...rest }: Trouble): Error =>
    Object.assign(new Error(`MCP server "${name}" ${message}`), rest);

  async function greet(mode: "legacy" | "auto"): Promise<Client> {
    if (closing) throw new Error("Regraft is stopping");
    const onChanged = (): void => void request(refresh).catch((error: unknown) => logger.warn({}, messageOf(error)));
    const client = new Client(
      { name: "regraft", version: installedVersion() },
      {
        versionNegotiation: { mode },
        listMaxPages: mostPages,
        listChanged: { tools: { autoRefresh: false, debounceMs: 50, onChanged } },
      },
    );
    line = "url" in address ? openHttp(address) : startProcess(name, address, mask, setting);
    await client.connect(line.transport, { timeout });
    return client;
  }

  async function refresh(client: Client): Promise<void> {
    const asked = ++lastAsked;
    const reply = await client.listTools(undefined, { timeout, cacheMode: "bypass" });
    if (asked < lastHeard) return;
    lastHeard = asked;
    tools = new Map(reply.tools.map((tool) => [tool.name, tool]));
    listed([...tools.values()].map((tool) => toolOf(tool, mask)));
  }

  async function start(): Promise<Client> {
    try {
      // Some servers exit on the probe for a newer protocol, so it comes second.
      const client = await greet("legacy").catch(async (error: unknown) => {
        if (!wantsNewerProtocol(error)) throw error;
        await line?.transport.close();
        return greet("auto");
      });
      // oxlint-disable-next-line unicorn/prefer-add-event-listener -- the client is not an event target
      client.onclose = () => {
        if (!closing) logger.warn({ plugin: name }, `MCP server "${name}" ${line?.fate()}`);
        void close();
      };
      await refresh(client);
      started = true;
      return client;
    } catch (error) {
      const { message, permanent = false } = troubleOf(error, line?.fate(), mask);
      const why = isTimeout(error) ? `it gave no answer in ${formatDuration(timeout)}` : `it ${message}`;
      void close();
      throw failure({ code: "unavailable", message: `did not start: ${line ? why : messageOf(error)}`, permanent });
    }
  }

  async function request<T>(send: (client: Client) => Promise<T>): Promise<T> {
    busy++;
    try {
      const client = await ready;
      return await send(client).catch((error: unknown) => {
        const trouble = troubleOf(error, line?.fate(), mask);
        retired ||= trouble.unsent === true;
        const lost = trouble.code === "crashed" ? "\nWhether the call took effect is unknown." : "";
        throw failure({ ...trouble, message: trouble.message + lost });
      });
    } finally {
      if (--busy === 0 && retired) void close();
    }
  }

  const list = (): Promise<void> => request(started ? refresh : async () => {});

  /** A server that is stuck in an aborted call would never answer the retry. */
  function probe(client: Client): void {
    client.ping({ timeout: patience.consult }).catch((error: unknown) => isTimeout(error) && retire());
  }

  async function call(tool: string, input: JsonObject, { signal, progress }: ToolContext): Promise<Json> {
    const result = await request(async (client) => {
      // Without the schema of its output, the library runs none of the server's patterns on this thread.
      const toolDefinition = { name: tool, inputSchema: tools.get(tool)?.inputSchema ?? { type: "object" as const } };
      const onprogress = (news: {
        progress: number;
        total?: number | undefined;
        message?: string | undefined;
      }): void => {
        const { progress: done, total, message } = news;
        const text = message ?? (total === undefined ? String(done) : `${done} of ${total}`);
        progress(mask.text(text), { progress: done, ...(total !== undefined && { total }) });
      };
      return client
        .callTool({ name: tool, arguments: input }, { signal, timeout: never, onprogress, toolDefinition })
        .finally(() => signal.aborted && probe(client));
    });
    return outputOf(result, mask);
  }

  function retire(): void {
    retired = true;
    if (busy === 0) void close();
  }

  function close(): Promise<void> {
    retired = true;
    // Closing a transport calls `onclose`, which must find this set.
    return (closing ??= Promise.resolve()
      .then(() => line?.transport.close())
      .then(markGone));
  }

  const ready = start();
  return { call, list, retire, close, gone, takesCalls: () => !retired };
}
