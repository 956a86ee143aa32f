import type { Command } from "commander";
import { type Actions, family, repeated } from "./actions.ts";

const whichUnit = (command: Command): Command =>
  command
    .option("--user", "a unit of your own service manager, not of the system's")
    .option("--name <name>", "the unit's name, such as regraft-billing", "regraft");

const whatUnit = (command: Command): Command =>
  whichUnit(command)
    .option("--account <user>", 'whom a system unit runs as (default: the project\'s owner or, for root, "regraft")')
    .addOption(repeated("--credential <name=file>", "a file that systemd hands over as a secret"))
    .addOption(repeated("--writable <folder>", "a folder outside the project that steps may write in"));

const root = ["--root <folder>", "work on the system image in this folder, and start or stop nothing"] as const;

export function addOperationsCommands(program: Command, { direct }: Actions): void {
  program.commandsGroup("Leaving it running:");
  program
    .command("doctor")
    .description("check the machine, the project and its data, and change nothing")
    .option("--strict", "exit with 1 for a warning too")
    .action(direct(async () => (await import("../commands/doctor.ts")).doctor));
  const service = family(program, "service", "run the daemon under systemd");
  whatUnit(service.command("install"))
    .description("write a unit for this project, enable it and start it")
    .option("--no-start", "do not start or restart it now")
    .option(...root)
    .action(direct(async () => (await import("../commands/service.ts")).install));
  whichUnit(service.command("uninstall"))
    .description("stop the service and remove its unit; the data stays")
    .option(...root)
    .action(direct(async () => (await import("../commands/service.ts")).uninstall));
  whatUnit(service.command("print"))
    .description("print the unit, and change nothing")
    .action(direct(async () => (await import("../commands/service.ts")).print));
}
