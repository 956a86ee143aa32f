import { Socket } from "node:net";
import { installedFile } from "../../model/installation.ts";
import type { Mask } from "../mask.ts";
import { createSender, receive } from "./channel.ts";
import { readConsole } from "./console-lines.ts";
import { keepAlive, whenDrained, type ProcessGroups } from "./groups.ts";
import { alarmFd, channelFd, fatalPrefix, fromChild, toChild, type FromChild, type ToChild } from "./messages.ts";

/** The daemon's end of one Node process that runs user code. */
export interface Child {
  send(message: ToChild): void;
  keepAlive(keep: boolean): void;
  kill(): void;
}

export interface ChildOptions {
  readonly groups: ProcessGroups;
  readonly workDir: string;
  /** Has every secret that the process was given. */
  readonly mask: Mask;
  readonly received: (message: FromChild) => void;
  readonly printed: (stream: "stdout" | "stderr", text: string) => void;
  readonly stalled: (id: number) => void;
  /** Called once, after all that it sent has been received. `how` goes on from "the process". */
  readonly ended: (how: string) => void;
}

export function startChild({ groups, workDir, mask, received, printed, stalled, ended }: ChildOptions): Child {
  const entry = installedFile("dist/host/process/child.entry.js");
  const group = groups.start([process.execPath, entry], { cwd: workDir, pipes: alarmFd + 1 });
  const { leader } = group;
  let cause: string | undefined;

  leader.on("error", (error) => (cause = `could not start in ${workDir} (${error.message})`));
  leader.on("exit", () => group.kill());

  const pipeAt = (fd: number): Socket => {
    const pipe = leader.stdio?.[fd];
    if (!(pipe instanceof Socket)) throw new Error("there are too many open files");
    // A broken pipe means that the process is ending, and its exit says why.
    return pipe.on("error", () => {});
  };
  const channel = pipeAt(channelFd);
  pipeAt(0).end();
  receive(channel, fromChild, received);
  channel.on("error", (error) => {
    if ("code" in error) return;
    cause = `was killed because ${error.message}`;
    group.kill();
  });
  pipeAt(alarmFd).once("data", (id: Buffer) => stalled(Number(id.toString())));
  readConsole(pipeAt(1), mask, (text) => printed("stdout", text));
  readConsole(pipeAt(2), mask, (text) => {
    const fatal = text.split("\n").findLast((line) => line.startsWith(fatalPrefix));
    if (fatal) cause = `ended with an uncaught exception: ${fatal.slice(fatalPrefix.length)}`;
    if (/FATAL ERROR: .*out of memory/.test(text)) cause = "ran out of memory (heap overflow)";
    printed("stderr", text);
  });
  whenDrained(leader, (exitCode, signal) => {
    ended(cause ?? (signal ? `was ended by ${signal}` : `exited with code ${exitCode}`));
  });

  const sender = createSender(channel, toChild);
  return {
    send: (message) => sender.send(message),
    keepAlive: (keep) => keepAlive(leader, keep),
    kill: () => group.kill(),
  };
}
