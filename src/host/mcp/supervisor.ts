import { once } from "node:events";
import { compileTemplate, secretsOnly } from "../../expression/index.ts";
import { RegraftError } from "../../model/errors.ts";
import { asText, isObject, type Json } from "../../model/json.ts";
import type { McpAddress, McpServer, McpTool } from "../../model/mcp.ts";
import type { ToolContext } from "../../sdk/plugin.ts";
import type { RunnerSetting } from "../local-runner.ts";
import { createMask } from "../mask.ts";
import type { Connection } from "./connection.ts";

/** Keeps one version of a server at hand. It connects on first use, and again on the use after a connection is lost. */
export interface Supervisor {
  call(tool: string, input: Json, ctx: ToolContext): Promise<Json>;
  list(): Promise<void>;
  /** Puts it into use. `listed` is told each list of tools. */
  employ(listed: (tools: McpTool[]) => void): void;
  /** From now on it is connected only while it has calls. */
  retire(): void;
  close(): Promise<void>;
}

export function createSupervisor(server: McpServer, setting: RunnerSetting): Supervisor {
  const mask = createMask();
  const open = new Set<Connection>();
  let current: { readonly connection: Connection; readonly key: string } | undefined;
  let listed: ((tools: McpTool[]) => void) | undefined;
  let closed = false;

  const bindings = secretsOnly({
    secret(name) {
      const value = setting.secret(name);
      mask.add(value);
      return value;
    },
    derived: (value) => mask.add(asText(value)),
  });
  const fields = "url" in server.address ? server.address.headers : server.address.env;
  const templates = Object.entries(fields).map(([key, text]) => [key, compileTemplate(text, () => {})] as const);

  function addressNow(): McpAddress {
    const values = Object.fromEntries(templates.map(([key, template]) => [key, asText(template.render(bindings))]));
    return "url" in server.address ? { ...server.address, headers: values } : { ...server.address, env: values };
  }

  async function use<T>(work: (connection: Connection) => Promise<T>): Promise<T> {
    const { connect } = await import("./connection.ts");
    if (closed) throw new RegraftError("unavailable", "Regraft is stopping");
    const address = addressNow();
    // A secret that has changed needs a new process or session.
    const key = JSON.stringify(address);
    if (current?.key !== key || !current.connection.takesCalls()) {
      current?.connection.retire();
      const connection = connect({ name: server.name, address, mask, setting, listed: (tools) => listed?.(tools) });
      current = { connection, key };
      open.add(connection);
      void connection.gone.then(() => open.delete(connection));
    }
    const { connection } = current;
    const working = work(connection);
    if (!listed) connection.retire();
    return working;
  }

  /** A request that found its session gone was not carried out, so it is safe to send it over a new one. */
  const insist = <T>(work: (connection: Connection) => Promise<T>): Promise<T> =>
    use(work).catch((error: unknown) => (isObject(error) && error.unsent === true ? use(work) : Promise.reject(error)));

  return {
    async call(tool, input, ctx) {
      const given = input ?? {};
      if (!isObject(given)) {
        const message = `tool "${server.name}.${tool}" takes a map of named arguments; see "regraft plugins --json"`;
        throw Object.assign(new RegraftError("invalid_input", message), { permanent: true });
      }
      // The start of a server is shared, so a call that is aborted only stops waiting for it.
      const aborted = once(ctx.signal, "abort").then(() => Promise.reject(ctx.signal.reason));
      return Promise.race([aborted, insist((connection) => connection.call(tool, given, ctx))]);
    },
    list: () => insist((connection) => connection.list()),
    employ: (listener) => void (listed = listener),
    retire() {
      listed = undefined;
      current?.connection.retire();
    },
    async close() {
      closed = true;
      await Promise.all([...open].map((connection) => connection.close()));
    },
  };
}
