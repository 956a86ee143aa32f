import type { McpServer, McpTool } from "../../model/mcp.ts";
import type { Runner } from "../call-table.ts";
import type { Member } from "../executor/plugin-shape.ts";
import { createLocalRunner, type RunnerSetting } from "../local-runner.ts";
import { createSupervisor, type Supervisor } from "./supervisor.ts";

export interface McpHost {
  /**
   * Makes the `known` tools of a server callable under its code, until `retire`, and starts nothing. `listed` is told
   * each list that the server gives. The result asks it for one, and rejects with why there is none.
   */
  serve(server: McpServer, known: readonly string[], listed: (tools: McpTool[]) => void): () => Promise<void>;
}

/** A host's MCP servers. Each is a plugin in this process, whose tools hand their calls on. */
export interface McpServers extends McpHost {
  runner(code: string): Runner | undefined;
  retire(code: string): void;
  close(): Promise<void>;
}

interface Served {
  readonly supervisor: Supervisor;
  readonly runner: Runner;
  readonly admit: (tool: string) => void;
}

export function createMcpServers(setting: RunnerSetting): McpServers {
  /** A retired one stays, since a call that was decided just before may still arrive. */
  const served = new Map<string, Served>();

  function create(server: McpServer): Served {
    const supervisor = createSupervisor(server, setting);
    const tools = new Map<string, Member>();
    const members = { tool: tools, agent: new Map(), scheduler: new Map(), recovery: new Map() };
    const module = { kind: "plugin", name: server.name, members, setup: undefined, teardown: undefined } as const;
    function admit(tool: string): void {
      const offer = { kind: "tool", name: `${server.name}.${tool}`, description: "", durable: false } as const;
      const run = (...given: unknown[]): unknown => Reflect.apply(supervisor.call, undefined, [tool, ...given]);
      tools.set(offer.name, { offer, run, cpu: false, input: undefined, output: undefined });
    }
    return { supervisor, admit, runner: createLocalRunner(module, setting) };
  }

  return {
    serve(server, known, listed) {
      const entry = served.get(server.code) ?? create(server);
      served.set(server.code, entry);
      known.forEach(entry.admit);
      entry.supervisor.employ((tools) => {
        for (const { name } of tools) entry.admit(name);
        listed(tools);
      });
      return entry.supervisor.list;
    },
    runner: (code) => served.get(code)?.runner,
    retire: (code) => served.get(code)?.supervisor.retire(),
    async close() {
      await Promise.all([...served.values()].map(({ runner, supervisor }) => runner.close().then(supervisor.close)));
    },
  };
}
