import { toValue } from "../client/index.ts";
import type { AnswerInterruptResponse, Interrupt } from "../gen/regraft/v1/interrupt_pb.ts";
import type { Json } from "../model/json.ts";
import { allPages } from "./replies.ts";
import type { Session } from "./session.ts";

export interface Answer {
  readonly approved: boolean;
  readonly feedback?: string | undefined;
  readonly data?: Json | undefined;
}

export function listInterrupts(
  session: Session,
  { runId = "", includeSettled = false, limit = Infinity },
): Promise<Interrupt[]> {
  const request = { runId, includeSettled, pageSize: Math.min(limit, 1000) };
  const page = async (pageToken: string): Promise<[Interrupt[], string]> => {
    const reply = await session.call((client) => client.interrupts.listInterrupts({ ...request, pageToken }));
    return [reply.interrupts, reply.nextPageToken];
  };
  return allPages(page, { limit });
}

export function sendAnswer(session: Session, interruptId: string, answer: Answer): Promise<AnswerInterruptResponse> {
  const { approved, feedback = "" } = answer;
  const data = answer.data === undefined ? undefined : toValue(answer.data);
  return session.callOnce((client) => client.interrupts.answerInterrupt({ interruptId, approved, feedback, data }));
}
