import { remoteCode } from "../host/workers/tools.ts";
import type { WorkerCalls, Workers } from "../host/workers/workers.ts";
import type { Offer } from "../model/calls.ts";
import { RegraftError } from "../model/errors.ts";
import type { Logger } from "../model/logger.ts";
import { didYouMean } from "../model/suggest.ts";
import { type RemoteTool, workerKey, type WorkerMessage, type WorkerName, type WorkerTerms } from "../model/workers.ts";
import type { Store } from "../store/store.ts";
import type { CatalogChange, PluginEntry } from "./catalog.ts";
import { claimOf } from "./claims.ts";
import type { View } from "./project.ts";
import { createRecords } from "./records.ts";
import type { Slots } from "./slots.ts";

export interface Arrival extends Omit<WorkerTerms, "tools"> {
  readonly tools: readonly RemoteTool[];
  /** The calls that it still has. */
  readonly callIds: readonly string[];
  /** Those of its token. */
  readonly groups: readonly string[];
}

interface KnownTool extends RemoteTool {
  /** The name and the groups of the token that first offered it. Whoever serves a tool reads its inputs. */
  readonly holders: readonly string[];
}

/** Remote workers, and the tools that they have offered. */
export interface WorkerDesk extends WorkerCalls {
  /** Stores the worker's tools, and then streams its messages. Throws `invalid_plugin`, `duplicate_id` or `forbidden`. */
  join(arrival: Arrival, signal: AbortSignal): Promise<AsyncIterable<WorkerMessage> | []>;
  /** Throws `unknown_tool`, or `wrong_state` while a worker offers it. */
  forget(tool: string): Promise<void>;
  isRemote(offer: Offer): boolean;
}

export interface RemoteCatalog {
  readonly desk: WorkerDesk;
  offer(tool: string): Offer | undefined;
  /** One entry for all remote tools, if there are any. */
  plugins(): PluginEntry[];
}

interface Options {
  readonly store: Store;
  readonly workers: Workers;
  readonly logger: Logger;
  readonly view: () => View;
  readonly exclusively: Slots;
  readonly announce: (change: CatalogChange) => void;
}

/** A tool stays known until it is forgotten, and a worker until it has left. A plugin's names always come first. */
export async function openRemoteTools(options: Options): Promise<RemoteCatalog> {
  const { store, workers, logger, view, exclusively, announce } = options;
  const toolRecords = createRecords<KnownTool>(store, "remote-tool");
  const workerRecords = createRecords<WorkerTerms>(store, "worker");
  const [stored, last] = await Promise.all([toolRecords.all(), workerRecords.all()]);
  const known = new Map<string, KnownTool>();

  function admit(tools: readonly KnownTool[]): void {
    workers.admit(tools);
    for (const tool of tools) known.set(tool.name, tool);
  }

  /** A step that names no kind takes a tool before an agent, so an agent's name is not free either. */
  const localOffer = (name: string): Offer | undefined =>
    view().offers.get(claimOf("tool", name)) ?? view().offers.get(claimOf("agent", name));

  function refuseTaken({ name }: RemoteTool): void {
    const local = localOffer(name);
    // An MCP server's tools are named after it, and it may not have listed them yet.
    const holder = view().plugins.find((plugin) =>
      local ? plugin.offers.includes(local) : /\.mcp\.\w+$/.test(plugin.file) && name.startsWith(`${plugin.name}.`),
    );
    if (!holder) return;
    const owner = holder.file || `the plugin "${holder.name}"`;
    throw new RegraftError("duplicate_id", `the name "${name}" belongs to ${owner}; give the worker's tool another`);
  }

  function hold(tool: RemoteTool, applicants: readonly string[]): KnownTool {
    const holders = known.get(tool.name)?.holders ?? applicants;
    if (holders.some((holder) => applicants.includes(holder))) return { ...tool, holders };
    const [token, ...groups] = holders;
    const owner = `the token "${token}"${groups.length > 0 ? ` and its groups (${groups.join(", ")})` : ""}`;
    const fix = `to hand it over, stop its workers and run \`regraft plugins forget ${tool.name}\``;
    throw new RegraftError("forbidden", `the tool "${tool.name}" belongs to ${owner}; ${fix}`);
  }

  function offer(name: string): Offer | undefined {
    const tool = known.get(name);
    if (!tool || localOffer(name)) return undefined;
    const { inputSchema, outputSchema, description } = tool;
    const schemas = {
      ...(inputSchema !== undefined && { inputSchema }),
      ...(outputSchema !== undefined && { outputSchema }),
    };
    return {
      kind: "tool",
      name,
      description,
      code: remoteCode,
      durable: false,
      away: !workers.serves(name),
      ...schemas,
    };
  }

  function strike(worker: WorkerName): void {
    const key = workerKey(worker);
    exclusively(async () => {
      if (!workers.list().some((each) => workerKey(each) === key)) await workerRecords.update(key, () => undefined);
    }).catch((error: unknown) => logger.warn({ err: error }, "cannot store that a worker has left"));
  }

  const changed = (type: CatalogChange["type"], name: string): void =>
    announce({ type, kind: "plugin", name, file: "", hash: type === "loaded" ? remoteCode : "", problems: [] });

  async function join(arrival: Arrival, signal: AbortSignal): ReturnType<WorkerDesk["join"]> {
    const { tools, callIds, groups, ...rest } = arrival;
    const terms = { ...rest, tools: tools.map(({ name }) => name) };
    workers.check(tools);
    tools.forEach(refuseTaken);
    const held = tools.map((tool) => hold(tool, [terms.token, ...groups]));
    await Promise.all(held.map((tool) => toolRecords.update(tool.name, () => tool)));
    admit(held);
    await workerRecords.update(workerKey(terms), () => terms);
    try {
      return signal.aborted ? [] : workers.connect(terms, callIds, signal);
    } finally {
      strike(terms);
      changed("loaded", remoteCode);
    }
  }

  async function forget(name: string): Promise<void> {
    if (!known.has(name)) {
      throw new RegraftError("unknown_tool", `no worker has offered a tool "${name}"${didYouMean(name, known.keys())}`);
    }
    if (workers.serves(name))
      throw new RegraftError("wrong_state", `a connected worker offers "${name}"; stop its workers first`);
    await toolRecords.update(name, () => undefined);
    known.delete(name);
    changed("removed", name);
  }

  admit(stored);
  workers.open(last, strike);
  return {
    desk: {
      ...workers,
      join: (arrival, signal) => exclusively(() => join(arrival, signal)),
      forget: (name) => exclusively(() => forget(name)),
      isRemote: ({ code }) => code === remoteCode,
    },
    offer,
    plugins() {
      const offers = [...known.keys()].toSorted().flatMap((name) => offer(name) ?? []);
      return offers.length === 0 ? [] : [{ name: remoteCode, file: "", code: remoteCode, offers }];
    },
  };
}
