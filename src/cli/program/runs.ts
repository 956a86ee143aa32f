import { type Command, Option } from "commander";
import { type Actions, dollars, family, repeated, wholeNumber } from "./actions.ts";

const statuses = ["queued", "running", "waiting", "paused", "completed", "failed", "cancelled"];
const detach = "print the run's id, and do not wait for it";
const latest = "take the workflow's newest definition and the newest code";

const withBudget = (command: Command): Command =>
  command
    .option("--budget-tokens <count>", "the most tokens that the run may spend", wholeNumber)
    .option("--budget-usd <dollars>", "the most dollars that the run may spend", dollars);

export function addRunCommands(program: Command, { direct, connected }: Actions): void {
  program.commandsGroup("Runs:");
  withBudget(program.command("run"))
    .description("start a run, wait for it and print its output")
    .argument("<id|file>", "a workflow's id, or a workflow file")
    .addOption(new Option("--input <text>", "the input, as text").conflicts(["inputJson", "inputFile"]))
    .addOption(new Option("--input-json <json>", "the input, as JSON").conflicts("inputFile"))
    .option("--input-file <file>", "the input, from a YAML, JSON or text file; - is stdin, as JSON or text")
    .addOption(repeated("--var <key=value>", "override a variable"))
    .addOption(repeated("--label <key=value>", "label the run"))
    .option("--key <key>", "an idempotency key: the same key gives the same run")
    .option("--detach", detach)
    .action(direct(async () => (await import("../commands/run.ts")).run));

  const runs = family(program, "runs", "list, inspect and steer runs");
  const ofRun = (name: string, description: string): Command =>
    runs.command(name).description(description).argument("<run>", "the run's id");
  runs
    .command("list", { isDefault: true })
    .description("list runs, newest first")
    .option("--workflow <id>", "only this workflow's")
    .addOption(new Option("--status <status...>", "only those with one of these").choices(statuses))
    .addOption(repeated("--label <key=value>", "only those with this label"))
    .option("--since <time>", "only those started since then: 2h (ago), 2030-01-31 or 2030-01-31T09:00Z")
    .option("--until <time>", "only those started before then")
    .option("--limit <count>", "the most to list; 0 lists all", wholeNumber, 50)
    .action(connected(async () => (await import("../commands/runs-list.ts")).list));
  ofRun("show", "show a run and its steps")
    .option("--step <path>", "show one step: its input, and each attempt's error and logs")
    .action(connected(async () => (await import("../commands/runs-show.ts")).show));
  ofRun("wait", "wait for a run and print its output")
    .option("--or-attention", "also stop once the run needs a person, a signal or a plugin")
    .action(connected(async () => (await import("../commands/runs-watch.ts")).wait));
  ofRun("watch", "follow a run: live progress on a terminal, and otherwise its events").action(
    connected(async () => (await import("../commands/runs-watch.ts")).watch),
  );
  runs
    .command("events")
    .description("print the journal, one event a line")
    .argument("[run]", "the run's id (default: all runs)")
    .addOption(repeated("--type <type>", "only this type, or a family such as step.*"))
    .option("--follow", "go on with live events")
    .action(connected(async () => (await import("../commands/runs-watch.ts")).events));
  ofRun("cancel", "stop a run")
    .option("--reason <text>", "recorded with the cancellation")
    .action(connected(async () => (await import("../commands/runs-steer.ts")).cancel));
  ofRun("pause", "let the executing steps end, and start no more").action(
    connected(async () => (await import("../commands/runs-steer.ts")).pause),
  );
  withBudget(ofRun("resume", "continue a failed, cancelled or paused run, and wait for it"))
    .option("--latest", latest)
    .option("--detach", detach)
    .action(connected(async () => (await import("../commands/runs-steer.ts")).resume));
  ofRun("fork", "start a new run from an old one, and wait for it")
    .requiredOption("--from <step>", "the step that runs again, with its descendants")
    .option("--latest", latest)
    .option("--detach", detach)
    .action(connected(async () => (await import("../commands/runs-steer.ts")).fork));
  ofRun("signal", "send a signal to a run")
    .argument("<name>", "the signal's name")
    .option("--data <json>", "what the waiting step receives")
    .action(connected(async () => (await import("../commands/runs-steer.ts")).signal));
  ofRun("delete", "delete a run that has ended").action(
    connected(async () => (await import("../commands/runs-steer.ts")).remove),
  );
}
