import type { McpHost } from "../host/mcp/servers.ts";
import type { Offer } from "../model/calls.ts";
import type { Clock } from "../model/clock.ts";
import { messageOf, type Problem } from "../model/errors.ts";
import { hashOf } from "../model/hash.ts";
import type { Logger } from "../model/logger.ts";
import type { McpServer, McpTool } from "../model/mcp.ts";
import { patience, retryDelay } from "./folders.ts";
import type { Content, FileState, Plugin } from "./load-file.ts";
import { problemIn } from "./problems.ts";
import type { Linked } from "./profiles.ts";

/**
 * What a caller needs of a server. `soon` waits briefly for a list that is on its way, and `retry` first asks a server
 * that has failed. `any` waits for a first list however long it takes, and `new` for another.
 */
export type Need = "none" | "soon" | "retry" | "any" | "new";

/** What the MCP servers in use offer. They are asked in the background, so that a slow one holds nothing up. */
export interface Listings {
  /** By file, each server with the tools that it last listed. */
  complete(states: readonly FileState[]): Map<string, Linked>;
  /** Takes the files in use, and asks the servers of those that were never listed or have been saved again. */
  follow(states: readonly FileState[]): void;
  /** Resolves once the needs are met or have failed, and the tools are in use. Gives the failures of needed lists. */
  meet(needOf: (name: string) => Need): Promise<Problem[]>;
  close(): void;
}

export interface ListingOptions {
  readonly host: McpHost;
  readonly clock: Clock;
  readonly logger: Logger;
  /** Whether a server that gave no list is asked again with no caller to need it. */
  readonly retry: boolean;
  /** Puts what `complete` now gives into use. It never rejects. */
  readonly changed: () => Promise<void>;
}

interface Listing {
  readonly name: string;
  readonly file: string;
  readonly list: () => Promise<void>;
  stamp: string;
  listed: boolean;
  content?: Content;
  problem?: Problem | undefined;
  asking?: { readonly done: Promise<void>; readonly soon: Promise<void> } | undefined;
  delay: number;
  cancelTimer?: () => void;
}

/** A server as a plugin. With `listed` false, `offers` are those of an earlier version of its file. */
export function pluginOfServer(server: McpServer, offers: readonly Offer[], listed: boolean): Plugin {
  const own = offers.map((offer) => ({ ...offer, code: server.code }));
  const code = hashOf(JSON.stringify([server.code, own]));
  return { kind: "plugin", name: `${server.name}.mcp`, code, offers: own, server, listed };
}

export function createListings({ host, clock, logger, retry, changed }: ListingOptions): Listings {
  /** By the server's code. */
  const listings = new Map<string, Listing>();
  let published = Promise.resolve();
  let closed = false;

  function update(listing: Listing, change: Partial<Listing>): void {
    Object.assign(listing, change);
    if ([...listings.values()].includes(listing)) published = changed();
  }

  function ask(listing: Listing): void {
    if (listing.asking) return;
    const { name, file } = listing;
    listing.cancelTimer?.();
    const soon = new Promise<void>((resolve) => {
      const cancel = clock.at(clock.now() + patience, () => {
        const message = `MCP server "${name}" has not listed its tools after ${patience / 1000} s`;
        update(listing, { problem: problemIn(file, message, "they appear when it does", true) });
        resolve();
      });
      listing.cancelTimer = () => resolve(cancel());
    });
    const failed = (error: unknown): void => {
      listing.cancelTimer?.();
      if (![...listings.values()].includes(listing)) return;
      const hint = "the tools that it listed before, if any, stay known";
      logger.warn({ plugin: name, file }, messageOf(error));
      update(listing, { problem: problemIn(file, messageOf(error), hint, true) });
      listing.delay = Math.min(listing.delay * 2, retryDelay.most);
      if (retry) listing.cancelTimer = clock.at(clock.now() + listing.delay, () => ask(listing));
    };
    const done = listing.list().catch(failed);
    listing.asking = { soon, done: done.finally(() => (listing.asking = undefined)) };
  }

  function begin(server: McpServer, { offers, listed = false }: Plugin, file: string, stamp: string): Listing {
    const { name } = server;
    const heard = (tools: McpTool[]): void => {
      const named = tools.map((tool) => ({ ...tool, name: `${name}.${tool.name}` }));
      const fresh = named.map((tool): Offer => ({ kind: "tool", ...tool, code: "", durable: false }));
      const content = pluginOfServer(server, fresh, true);
      listing.cancelTimer?.();
      update(listing, { content, listed: true, problem: undefined, delay: retryDelay.first / 2 });
    };
    const known = offers.map((offer) => offer.name.slice(name.length + 1));
    const list = host.serve(server, known, heard);
    const listing: Listing = { name, file, stamp, listed, list, delay: retryDelay.first / 2 };
    listings.set(server.code, listing);
    if (!listed) ask(listing);
    return listing;
  }

  function keepOnly(codes: ReadonlySet<string>): void {
    for (const [code, listing] of listings) {
      if (codes.has(code)) continue;
      listing.cancelTimer?.();
      listings.delete(code);
    }
  }

  return {
    complete: (states) =>
      new Map(
        states.flatMap(({ file, content }) => {
          const listing = listings.get((content?.kind === "plugin" && content.server?.code) || "");
          return listing ? [[file, { content: listing.content ?? content, problem: listing.problem }]] : [];
        }),
      ),
    follow(states) {
      if (closed) return;
      const codes = new Set<string>();
      for (const { file, content, stamps } of states) {
        if (content?.kind !== "plugin" || !content.server) continue;
        const stamp = JSON.stringify(stamps);
        const listing = listings.get(content.server.code) ?? begin(content.server, content, file, stamp);
        codes.add(content.server.code);
        if (listing.stamp !== stamp) ask(Object.assign(listing, { stamp }));
      }
      keepOnly(codes);
    },
    async meet(needOf) {
      const waits = [...listings.values()].map(async (listing) => {
        const need = needOf(listing.name);
        const needsList = need === "new" || (need === "any" && !listing.listed);
        if (needsList || (need === "retry" && listing.problem)) ask(listing);
        if (need !== "none") await (needsList ? listing.asking?.done : listing.asking?.soon);
        return (needsList && listing.problem) || [];
      });
      const problems = (await Promise.all(waits)).flat();
      await published;
      return problems;
    },
    close() {
      closed = true;
      keepOnly(new Set());
    },
  };
}
