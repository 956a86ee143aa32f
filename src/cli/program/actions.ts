import { type Command, InvalidArgumentError, Option } from "commander";
import { didYouMean } from "../../model/suggest.ts";
import type { Invocation } from "../invocation.ts";
import type { Session } from "../session.ts";

/** Takes commander's arguments and options, and gives the exit status; nothing means 0. */
type Handler<Context, Given extends unknown[]> = (context: Context, ...given: Given) => Promise<number | void>;
type Bind<Context> = <Given extends unknown[]>(
  load: () => Promise<Handler<Context, Given>>,
) => (...given: Given) => Promise<void>;

/** Makes commander's actions of handlers whose code is loaded only when they are chosen. */
export interface Actions {
  readonly direct: Bind<Invocation>;
  /** For a handler that needs the API from its first line. */
  readonly connected: Bind<Session>;
}

/** A command with subcommands. Commander would hand a misspelt one to the default subcommand as an argument. */
export function family(program: Command, name: string, description: string): Command {
  const refuseUnknown = (command: Command): void => {
    const [word] = command.args;
    const known = command.commands.map((subcommand) => subcommand.name());
    if (word === undefined || word.startsWith("-") || known.includes(word)) return;
    command.error(`error: unknown command "${name} ${word}"${didYouMean(word, known)}`);
  };
  return program.command(name).description(description).hook("preSubcommand", refuseUnknown);
}

/** An option that may be given many times. */
export function repeated(flags: string, description: string): Option {
  const collect = (value: string, all: string[] = []): string[] => [...all, value];
  return new Option(flags, `${description}; may be repeated`).argParser(collect);
}

export function wholeNumber(text: string): number {
  if (!/^\d{1,15}$/.test(text)) throw new InvalidArgumentError("Give a whole number in digits alone, such as 500.");
  return Number(text);
}

export function dollars(text: string): number {
  if (!/^(\d+(\.\d*)?|\.\d+)$/.test(text)) throw new InvalidArgumentError("Give a plain number, such as 2.50.");
  return Number(text);
}
