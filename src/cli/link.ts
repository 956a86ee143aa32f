import { once } from "node:events";
import fs from "node:fs";
import net from "node:net";
import path from "node:path";
import { setTimeout as sleep } from "node:timers/promises";
import { type Client, ClientError, type ClientOptions, createClient } from "../client/index.ts";
import { messageOf } from "../model/errors.ts";
import { dataFolder } from "../store/data-folder.ts";
import { refuseOthersData } from "./data-owner.ts";
import { codeOf, exit, ExitError, usageError } from "./exit.ts";
import { isProject, projectAround, unreadable } from "./files.ts";
import type { Invocation } from "./invocation.ts";

/** A way to the handlers: in a daemon, in another command that holds the folder, or in this process. */
export interface Link {
  readonly client: Client;
  /** True when runs go on after this command has ended. */
  readonly daemon: boolean;
  /** True when the handlers are in this process. */
  readonly local: boolean;
  /** The process at the other end. */
  readonly pid: number;
  close(): Promise<void>;
}

export const pollInterval = 50;
/** How long a first connection waits for a process that holds the folder and does not answer. */
const startPatience = 10_000;
/** A stopping daemon gives its attempts 30 seconds. */
export const restartPatience = 45_000;
/** How long the folder is left free after a daemon has ended. Taking it at once would lock its successor out. */
const successorPatience = 3000;

export function isUnavailable(error: unknown): error is ClientError {
  return error instanceof ClientError && error.status === "unavailable";
}

async function dial(options: ClientOptions): Promise<Link> {
  const { address } = options;
  const client = createClient(options);
  try {
    const { daemon, pid } = await client.admin.getStatus({}, { signal: AbortSignal.timeout(startPatience) });
    return { client, daemon, local: false, pid, close: async () => client.close() };
  } catch (error) {
    client.close();
    if (!(error instanceof ClientError) || error.status !== "cancelled") throw error;
    throw new ExitError(exit.failed, `${address} did not answer in ${startPatience / 1000}s; is the daemon suspended?`);
  }
}

/** Gives nothing if no process serves the folder. */
export async function dialSocket(dir: string): Promise<Link | undefined> {
  const { socket } = dataFolder(dir);
  const probe = net.connect(socket);
  try {
    await once(probe, "connect");
    return await dial({ address: `unix:${socket}` });
  } catch (error) {
    if (isUnavailable(error) || /^(ENOENT|ENOTDIR|ECONNREFUSED|ECONNRESET|EAGAIN)$/.test(codeOf(error)))
      return undefined;
    if (codeOf(error) !== "EACCES") throw error;
    throw new ExitError(
      exit.failed,
      `${socket} belongs to another user; run as that user, or use --server and a token`,
    );
  } finally {
    probe.destroy();
  }
}

async function takeFolder({ dir, io }: Invocation): Promise<Link> {
  refuseOthersData(dir);
  const isNew = !fs.existsSync(dataFolder(dir).root);
  const around = isNew && !isProject(dir) ? projectAround(dir) : undefined;
  if (around) throw usageError(`${dir} is inside the project ${around}; run the command there, or give it as --dir`);
  const { openLocal } = await import("../daemon/index.ts");
  const local = await openLocal(dir);
  io.note("No daemon is running, so this command does the work itself.", "dim");
  if (isNew) io.note(`Made ${path.join(dir, ".regraft")}, which keeps this folder's runs.`, "dim");
  async function close(): Promise<void> {
    const slow = "Letting the executing steps end. Ctrl-C cuts them off, and they run again when their run goes on.";
    const timer = setTimeout(() => io.note(slow, "dim"), 700);
    await local.close().finally(() => clearTimeout(timer));
  }
  return { client: local.client, daemon: false, local: true, pid: process.pid, close };
}

function isAlive(pid: number): boolean {
  try {
    return process.kill(pid, 0);
  } catch (error) {
    return codeOf(error) === "EPERM";
  }
}

async function linkToFolder(invocation: Invocation, lost: Link | undefined): Promise<Link> {
  const { dir, io } = invocation;
  if (!fs.statSync(dir, { throwIfNoEntry: false })?.isDirectory()) {
    throw usageError(`${dir} is not a folder; check --dir and REGRAFT_DIR, or make a project with \`regraft init\``);
  }
  const deadline = Date.now() + (lost ? restartPatience : startPatience);
  let reservedUntil = lost?.daemon ? Date.now() + successorPatience : 0;
  for (; ; await sleep(pollInterval, undefined, { signal: io.stopping })) {
    const link = await dialSocket(dir);
    if (link) return link;
    if (lost?.daemon && isAlive(lost.pid)) reservedUntil = Math.min(Date.now() + successorPatience, deadline);
    if (Date.now() < reservedUntil) continue;
    try {
      return await takeFolder(invocation);
    } catch (error) {
      if (codeOf(error) !== "folder_locked" || Date.now() > deadline) throw error;
    }
  }
}

async function linkToServer(server: string, { io, tls, tlsCa }: Invocation, lost: Link | undefined): Promise<Link> {
  const token = io.env.REGRAFT_TOKEN?.trim() || undefined;
  const ca =
    tlsCa && (await fs.promises.readFile(tlsCa).catch((error: unknown) => Promise.reject(unreadable(tlsCa, error))));
  const deadline = lost ? Date.now() + restartPatience : 0;
  for (; ; await sleep(pollInterval * 4, undefined, { signal: io.stopping })) {
    try {
      return await dial({ address: server, token, tls, ca });
    } catch (error) {
      if (codeOf(error) === "invalid_argument") throw usageError(`--server: ${messageOf(error)}`);
      if (token === undefined && codeOf(error) === "unauthenticated") {
        const fix = "set REGRAFT_TOKEN to one from `regraft tokens create`, or to the content of .regraft/admin.token";
        throw new ExitError(exit.failed, `${server} needs a token; ${fix}`);
      }
      if (!isUnavailable(error) || Date.now() > deadline) throw error;
    }
  }
}

/** `lost` is the link that this one replaces. */
export function openLink(invocation: Invocation, lost?: Link): Promise<Link> {
  const { server } = invocation;
  return server === undefined ? linkToFolder(invocation, lost) : linkToServer(server, invocation, lost);
}
