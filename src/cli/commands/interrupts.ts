import { create } from "@bufbuild/protobuf";
import { AnswerInterruptResponseSchema, ListInterruptsResponseSchema } from "../../gen/regraft/v1/interrupt_pb.ts";
import { type Answer, listInterrupts, sendAnswer } from "../answers.ts";
import { exit } from "../exit.ts";
import { carryOn } from "../follow/outcome.ts";
import { interruptText, recordedText } from "../format/interrupt.ts";
import { jsonOption } from "../option-values.ts";
import { confirm, printJson } from "../replies.ts";
import type { Session } from "../session.ts";

interface VoteOptions {
  readonly feedback?: string;
  readonly data?: string;
}

export async function list(session: Session, options: { run?: string; all?: boolean }): Promise<void> {
  const interrupts = await listInterrupts(session, { runId: options.run, includeSettled: options.all });
  if (session.json) {
    return printJson(session, ListInterruptsResponseSchema, create(ListInterruptsResponseSchema, { interrupts }));
  }
  if (interrupts.length === 0) session.io.note("Nothing waits for a person.");
  for (const [index, interrupt] of interrupts.entries()) {
    await session.io.print(`${index > 0 ? "\n" : ""}${await interruptText(session, interrupt)}`);
  }
}

async function send(session: Session, id: string, given: Answer): Promise<number> {
  const reply = await sendAnswer(session, id, given);
  await confirm(session, AnswerInterruptResponseSchema, reply, recordedText(reply.interrupt));
  return reply.interrupt ? carryOn(session, reply.interrupt.runId) : exit.ok;
}

function voteOf(approved: boolean, { feedback, data }: VoteOptions): Answer {
  return { approved, feedback, data: data === undefined ? undefined : jsonOption("--data", data) };
}

export function approve(session: Session, id: string, options: VoteOptions): Promise<number> {
  return send(session, id, voteOf(true, options));
}

export function reject(session: Session, id: string, options: VoteOptions): Promise<number> {
  return send(session, id, voteOf(false, options));
}

export function answer(session: Session, id: string, value: string): Promise<number> {
  return send(session, id, { approved: true, data: value });
}
