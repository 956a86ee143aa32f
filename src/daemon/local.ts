import { type Client, createClient } from "../client/index.ts";
import { loadConfig } from "./config.ts";
import { commandLogger } from "./log.ts";
import { openProject } from "./project.ts";

export interface Local {
  readonly client: Client;
  /** Gives executing attempts `grace` milliseconds, by default the configured `stop_grace`, and lets go of the folder. */
  close(grace?: number): Promise<void>;
}

/** Stands in for a daemon on the socket, and carries only the runs that it is asked about. Throws `folder_locked`. */
export async function openLocal(dir: string): Promise<Local> {
  const config = loadConfig({ dir }, process.env);
  const project = await openProject({ config, logger: commandLogger, daemon: false, httpAddress: () => config.http });
  for (const listener of project.listeners) listener.setServing(true);
  const client = createClient({ address: `unix:${project.socket}` });
  let closed: Promise<void> | undefined;
  return {
    client,
    close(grace = config.stopGrace) {
      client.close();
      return (closed ??= project.close(grace));
    },
  };
}
