import type { Command } from "commander";
import { type Actions, family } from "./actions.ts";

const scopes = "runs:read, runs:write, interrupts:answer, workers:connect, workflows:write or admin";

function addCatalogCommands(program: Command, { direct, connected }: Actions): void {
  const workflows = family(program, "workflows", "list, show and register workflows");
  workflows
    .command("list", { isDefault: true })
    .description("list the workflows, and what is wrong in workflows/")
    .action(connected(async () => (await import("../commands/workflows.ts")).list));
  workflows
    .command("show <id>")
    .description("show a workflow and its definition")
    .option("--hash <hash>", "an earlier version, or the start of its hash")
    .action(connected(async () => (await import("../commands/workflows.ts")).show));
  workflows
    .command("register <file>")
    .description("keep a YAML or JSON workflow in the daemon's store")
    .action(direct(async () => (await import("../commands/workflows.ts")).register));
  workflows
    .command("delete <id>")
    .description("remove a registered workflow; its runs go on")
    .action(connected(async () => (await import("../commands/workflows.ts")).remove));
  workflows
    .command("versions <id>")
    .description("list a workflow's versions, newest first")
    .action(connected(async () => (await import("../commands/workflows.ts")).versions));

  const plugins = family(program, "plugins", "list what the plugins and the remote workers offer");
  plugins
    .command("list", { isDefault: true })
    .description("list the tools, agents, schedulers and recovery handlers, and what is wrong in plugins/")
    .action(connected(async () => (await import("../commands/plugins.ts")).list));
  plugins
    .command("forget <tool>")
    .description("forget a remote tool whose workers are gone")
    .action(connected(async () => (await import("../commands/plugins.ts")).forget));

  const lessons = family(program, "lessons", "list and forget what failures have taught");
  lessons
    .command("list [workflow]", { isDefault: true })
    .description("list the kept lessons")
    .action(connected(async () => (await import("../commands/lessons.ts")).list));
  lessons
    .command("forget <workflow>")
    .description("forget a workflow's lessons")
    .option("--step <id>", "only this step's")
    .action(connected(async () => (await import("../commands/lessons.ts")).forget));
}

function addAccessCommands(program: Command, { direct, connected }: Actions): void {
  const secrets = family(program, "secrets", "set, list and delete secrets");
  secrets
    .command("list", { isDefault: true })
    .description("list the secrets, without their values")
    .action(connected(async () => (await import("../commands/secrets.ts")).list));
  secrets
    .command("set <name>")
    .description("set a secret to what is on stdin")
    .allowExcessArguments()
    .action(direct(async () => (await import("../commands/secrets.ts")).set));
  secrets
    .command("delete <name>")
    .description("delete a secret")
    .action(connected(async () => (await import("../commands/secrets.ts")).remove));

  const tokens = family(program, "tokens", "create, list and revoke tokens for TCP calls");
  tokens
    .command("list", { isDefault: true })
    .description("list the tokens, without their values")
    .action(connected(async () => (await import("../commands/tokens.ts")).list));
  tokens
    .command("create <name>")
    .description("make a token, and print it this once")
    .usage("<name> [options]")
    .requiredOption("--scope <scope...>", scopes)
    .option("--group <group...>", "groups that `approvers` can name")
    .option("--expires-in <duration>", "such as 30d (default: never)")
    .action(connected(async () => (await import("../commands/tokens.ts")).create));
  tokens
    .command("revoke <name>")
    .description("end a token, and the calls that are using it")
    .action(connected(async () => (await import("../commands/tokens.ts")).revoke));
}

function addDataCommands(program: Command, { direct }: Actions): void {
  program
    .command("backup")
    .description("write the store to a file, while the daemon works on")
    .argument("<file>", "a new file, or a folder in which to make one")
    .option("--force", "replace the file if it exists")
    .action(direct(async () => (await import("../commands/backup.ts")).backup));
  program
    .command("restore <file>")
    .description("make a backup the store of a stopped daemon, and keep the store that it replaces")
    .action(direct(async () => (await import("../commands/restore.ts")).restore));
}

export function addAdminCommands(program: Command, actions: Actions): void {
  program.commandsGroup("What the daemon holds:");
  addCatalogCommands(program, actions);
  addAccessCommands(program, actions);
  addDataCommands(program, actions);
}
