import { Command, CommanderError } from "commander";
import { messageOf } from "../../model/errors.ts";
import { installedVersion } from "../../model/installation.ts";
import { exit, statusOf } from "../exit.ts";
import { createInvocation, type GlobalOptions } from "../invocation.ts";
import type { Io } from "../io.ts";
import { addAdminCommands } from "./admin.ts";
import type { Actions } from "./actions.ts";
import { addOperationsCommands } from "./operations.ts";
import { addProjectCommands } from "./project.ts";
import { addRunCommands } from "./runs.ts";
import { addSteeringCommands } from "./steering.ts";

const epilogue = `
Exit status: 0 completed; 1 failed, cancelled or refused; 2 wrong usage or an invalid file;
3 the run is left waiting or paused.`;

/** Runs one command line, and gives its exit status. */
export async function runProgram(args: readonly string[], io: Io): Promise<number> {
  let status: number = exit.ok;
  const program = new Command("regraft")
    .description("A durable workflow daemon for AI agents and tools")
    .version(installedVersion())
    .option("--dir <folder>", "the project folder (default: REGRAFT_DIR, or the current one)")
    .option("--server <host:port>", "a daemon's gRPC address, with its token in REGRAFT_TOKEN")
    .option("--tls", "use TLS for --server")
    .option("--tls-ca <file>", "use TLS for --server, and trust this authority (default: REGRAFT_TLS_CA)")
    .option("--json", "print the API's JSON on stdout, and nothing else")
    .configureHelp({ showGlobalOptions: true })
    .configureOutput({ writeOut: (text) => void io.print(text), writeErr: (text) => io.note(text.trimEnd()) })
    .showHelpAfterError("(add --help for the usage)")
    .addHelpText("after", epilogue)
    .exitOverride();

  const direct: Actions["direct"] =
    (load) =>
    async (...given) => {
      const command = await load();
      status = (await command(createInvocation(program.opts<GlobalOptions>(), io), ...given)) ?? exit.ok;
    };
  const connected: Actions["connected"] = (load) =>
    direct(async () => {
      const [command, { withSession }] = await Promise.all([load(), import("../session.ts")]);
      return (invocation, ...given) => withSession(invocation, (session) => command(session, ...given));
    });
  for (const add of [
    addProjectCommands,
    addRunCommands,
    addSteeringCommands,
    addAdminCommands,
    addOperationsCommands,
  ]) {
    add(program, { direct, connected });
  }

  try {
    await program.parseAsync(args, { from: "user" });
    if (status === exit.ok) io.stopping.throwIfAborted();
    return status;
  } catch (caught) {
    if (caught instanceof CommanderError) return caught.exitCode === 0 ? exit.ok : exit.usage;
    const error: unknown = io.stopping.aborted ? io.stopping.reason : caught;
    if (messageOf(error) !== "") io.note(`error: ${messageOf(error)}`);
    if (io.env.REGRAFT_DEBUG && error instanceof Error) io.note(error.stack ?? "");
    return statusOf(error);
  }
}
