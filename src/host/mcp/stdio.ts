import fs from "node:fs";
import path from "node:path";
import { ReadBuffer, serializeMessage, type Transport } from "@modelcontextprotocol/client";
import type { McpAddress } from "../../model/mcp.ts";
import type { RunnerSetting } from "../local-runner.ts";
import { cut, type Mask } from "../mask.ts";
import { readConsole } from "../process/console-lines.ts";
import { keepAlive, whenDrained } from "../process/groups.ts";
import type { Line } from "./line.ts";

/** A server is often a stranger's code, so of the daemon's environment it gets these alone. */
const inherited = ["HOME", "LANG", "LC_ALL", "LOGNAME", "PATH", "SHELL", "TERM", "TMPDIR", "TZ", "USER"];
/** How long a server has to end after its input does, and then after SIGTERM. */
const tidyMilliseconds = 1000;
const lastLines = 12;

/** The library's own transport would start a process that can outlive the daemon. */
export function startProcess(
  name: string,
  { command, cwd, env }: Extract<McpAddress, { command: unknown }>,
  mask: Mask,
  { groups, workDir, limits, logger }: RunnerSetting,
): Line {
  const folder = path.resolve(workDir, cwd);
  if (!fs.statSync(folder, { throwIfNoEntry: false })?.isDirectory()) {
    throw new Error(`there is no folder ${folder} to run it in`);
  }
  const group = groups.start(command, { cwd: folder, env, inherited, pipes: 3 });
  const { leader } = group;
  // A result often comes twice in one message, as structured content and as text.
  const maxBufferSize = 3 * limits.valueBytes;
  const buffer = new ReadBuffer({ maxBufferSize });
  const timers: NodeJS.Timeout[] = [];
  let printed: string[] = [];
  let fate: string | undefined;
  let [spoke, over] = [false, false];

  function receive(chunk: Buffer): void {
    spoke = true;
    try {
      buffer.append(chunk);
    } catch {
      fate ??= `was ended because it sent a message of over ${maxBufferSize} bytes (three times limits.value_bytes)`;
      return group.kill();
    }
    for (;;) {
      try {
        const message = buffer.readMessage();
        if (!message) return;
        transport.onmessage?.(message);
      } catch {
        logger.warn({ plugin: name }, "an MCP server printed JSON that is not a message; it is passed over");
      }
    }
  }

  const gone = new Promise<void>((resolve) => {
    whenDrained(leader, (exitCode, signal) => {
      const words = printed.length > 0 ? `, after printing:\n${cut(printed.join("\n"), 2000)}` : "";
      fate ??= `${signal ? `was ended by ${signal}` : `exited with code ${exitCode}`}${words}`;
      over = true;
      timers.forEach(clearTimeout);
      transport.onclose?.();
      resolve();
    });
  });

  const transport: Transport = {
    async start() {},
    // A broken pipe means that the process is ending, and its exit says why.
    send: async (message) => void leader.stdin?.write(serializeMessage(message)),
    close() {
      if (over || timers.length > 0) return gone;
      leader.stdin?.end();
      const wait = spoke ? tidyMilliseconds : 0;
      timers.push(setTimeout(group.terminate, wait), setTimeout(group.kill, wait + tidyMilliseconds));
      return gone;
    },
  };

  leader.on("error", (error) => (fate = `could not be run (${error.message})`));
  leader.on("exit", () => group.kill());
  leader.stdin?.on("error", () => {});
  leader.stdout?.on("data", receive);
  if (leader.stderr) {
    readConsole(leader.stderr, mask, (text) => {
      printed = [...printed, ...text.split("\n")].slice(-lastLines);
      logger.info({ plugin: name, stream: "stderr" }, text);
    });
  }
  // Each request has a timer, which keeps this process alive for as long as it is waited for.
  keepAlive(leader, false);
  return { transport, fate: () => fate };
}
