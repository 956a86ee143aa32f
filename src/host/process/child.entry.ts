import { Socket } from "node:net";
import { messageOf, RegraftError } from "../../model/errors.ts";
import { createExecutor } from "../executor/executor.ts";
import { manifestOf, type UserModule } from "../executor/module.ts";
import type { Command, Report } from "../protocol.ts";
import { createSender, receive } from "./channel.ts";
import { createProcessGroups } from "./groups.ts";
import { createIntake } from "./intake.ts";
import { loadModule } from "./load.ts";
import { channelFd, fromChild, toChild, type Assignment, type ToChild } from "./messages.ts";
import { catchStrays } from "./strays.ts";
import { createThreads } from "./threads.ts";
import { createWatchdog } from "./watchdog.ts";

interface Service {
  handle(command: Command): void;
  close(): Promise<void>;
}

const channel = new Socket({ fd: channelFd });
const sender = createSender(channel, fromChild);
const trace = catchStrays();
let service: Service | undefined;
const intake = createIntake((command) => service?.handle(command));

function serve(module: UserModule, assignment: Assignment): Service {
  const report = (message: Report): void => sender.send(message);
  const groups = createProcessGroups();
  const threads = createThreads(assignment, report);
  const executor = createExecutor(module, {
    ...assignment,
    groups,
    trace,
    report,
    turn: createWatchdog(assignment.longestTurn),
  });
  const needsThread = ({ kind, name }: { kind: string; name: string }): boolean =>
    module.kind === "plugin" && kind === "tool" && module.members.tool.get(name)?.cpu === true;

  return {
    handle(command) {
      if (command.type === "call" && needsThread(command.request)) threads.start(command);
      else if (!threads.handle(command)) executor.handle(command);
    },
    close: () => executor.close().finally(() => groups.close()),
  };
}

async function load(assignment: Assignment): Promise<void> {
  try {
    const module = await loadModule(assignment);
    service = serve(module, assignment);
    sender.send({ type: "loaded", manifest: manifestOf(module, assignment.code) });
  } catch (error) {
    const problem = { file: assignment.file, line: 0, column: 0, message: messageOf(error), hint: "", warning: false };
    sender.send({ type: "refused", problems: error instanceof RegraftError ? error.problems : [problem] });
  }
}

async function stop(): Promise<void> {
  await service?.close().catch((error: unknown) => console.error("teardown failed:", error));
  process.exit(0);
}

/** What has been handed on already comes first. */
function stopSoon(): void {
  intake.clear();
  setImmediate(() => void stop());
}

function obey(message: ToChild): void {
  if (message.type === "load") void load(message.assignment);
  else if (message.type === "ping") setImmediate(() => sender.send({ type: "pong" }));
  else if (message.type === "stop") stopSoon();
  else intake.take(message);
}

receive(channel, toChild, obey);
channel.on("error", () => {}).on("close", () => process.exit(1));
// What other calls had finished still counts when one of them exits the process.
process.on("exit", () => sender.flush());
// The daemon decides when this process stops, after its calls have had time to end.
process.on("SIGINT", () => {});
