import type { Command } from "commander";
import { type Actions, family } from "./actions.ts";

export function addSteeringCommands(program: Command, { direct, connected }: Actions): void {
  program
    .command("mutate")
    .description("change a run's graph")
    .argument("<run>", "the run's id")
    .requiredOption("--file <file>", "the operations, in YAML or JSON; - is stdin")
    .action(direct(async () => (await import("../commands/mutate.ts")).mutate));

  program.commandsGroup("Approvals and questions:");
  family(program, "interrupts", "list what waits for a person")
    .command("list", { isDefault: true })
    .description("list what waits for a person")
    .option("--run <id>", "only this run's")
    .option("--all", "the settled ones too, with who said what")
    .action(connected(async () => (await import("../commands/interrupts.ts")).list));
  for (const [verb, description] of [
    ["approve", "let a held step run"],
    ["reject", "refuse a held step or a question"],
  ] as const) {
    program
      .command(verb)
      .description(description)
      .argument("<interrupt>", "the interrupt's id")
      .option("--feedback <text>", "a remark, which later steps can read")
      .option("--data <json>", "data that fits the interrupt's schema")
      .action(connected(async () => (await import("../commands/interrupts.ts"))[verb]));
  }
  program
    .command("answer")
    .description("answer a script's question")
    .argument("<interrupt>", "the interrupt's id")
    .argument("<value>", "the answer, as text")
    .action(connected(async () => (await import("../commands/interrupts.ts")).answer));
}
