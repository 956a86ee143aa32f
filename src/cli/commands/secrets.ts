import { createInterface } from "node:readline";
import { text } from "node:stream/consumers";
import {
  DeleteSecretResponseSchema,
  ListSecretsResponseSchema,
  SetSecretResponseSchema,
} from "../../gen/regraft/v1/admin_pb.ts";
import { exit, ExitError, usageError } from "../exit.ts";
import type { Invocation } from "../invocation.ts";
import type { Io } from "../io.ts";
import { confirm, printJson, printTable } from "../replies.ts";
import { type Session, withSession } from "../session.ts";

/** With no output stream, readline turns the terminal's echo off and has nowhere to put its own. */
async function readUnseen(io: Io, prompt: string): Promise<string> {
  const lines = createInterface({ input: io.stdin, terminal: true, historySize: 0 });
  io.prompt(prompt);
  try {
    for await (const line of lines) return line;
    throw new ExitError(exit.failed, "no value was given, so nothing is set");
  } finally {
    lines.close();
    io.note("");
  }
}

export async function set(
  invocation: Invocation,
  name: string,
  _options: object,
  { args }: { args: string[] },
): Promise<void> {
  const { io } = invocation;
  if (args.length > 1 || name.includes("=")) {
    throw usageError("the value goes on stdin, to keep it out of the shell's history: regraft secrets set NAME < file");
  }
  const value = io.terminal.stdin
    ? await readUnseen(io, `The value of ${name} (not shown): `)
    : (await text(io.stdin)).replace(/\r?\n$/, "");
  await withSession(invocation, async (session) => {
    const reply = await session.call((client) => client.admin.setSecret({ name, value }));
    await confirm(session, SetSecretResponseSchema, reply, `Set the secret ${name}.`);
  });
}

export async function list(session: Session): Promise<void> {
  const reply = await session.call((client) => client.admin.listSecrets({}));
  if (session.json) return printJson(session, ListSecretsResponseSchema, reply);
  const rows = reply.secrets.map(({ name, origin }) => [name, origin]);
  return printTable(session, ["NAME", "ORIGIN"], rows, "There are no secrets.");
}

export async function remove(session: Session, name: string): Promise<void> {
  const reply = await session.callOnce((client) => client.admin.deleteSecret({ name }));
  await confirm(session, DeleteSecretResponseSchema, reply, `Deleted the secret ${name}.`);
}
