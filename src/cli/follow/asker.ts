import { ClientError } from "../../client/index.ts";
import type { Event } from "../../gen/regraft/v1/event_pb.ts";
import type { Interrupt } from "../../gen/regraft/v1/interrupt_pb.ts";
import { type Answer, listInterrupts, sendAnswer } from "../answers.ts";
import { codeOf, ExitError } from "../exit.ts";
import { interruptText, recordedText } from "../format/interrupt.ts";
import { jsonOption } from "../option-values.ts";
import type { Session } from "../session.ts";
import { createKeyboard } from "./keyboard.ts";
import type { View } from "./view.ts";

/** Puts a run's approvals and questions to the person at the terminal, each once. */
export interface Asker {
  /** False when there was nothing to ask. */
  askNext(): Promise<boolean>;
  /** Takes back the current question when an event settles it. */
  observe(event: Event): void;
  close(): void;
}

export function createAsker(session: Session, runId: string, view: View): Asker {
  const { io } = session;
  const keyboard = createKeyboard(io);
  const asked = new Set<string>();
  const settled = new Set<string>();
  let current: { id: string; abort: AbortController } | undefined;

  async function readReply({ choices }: Interrupt, signal: AbortSignal): Promise<Answer | undefined> {
    const line = await keyboard.ask("Your answer (Enter leaves it for later): ", signal);
    if (!line) return undefined;
    const numbered = /^\d+$/.test(line) && !choices.includes(line) ? choices[Number(line) - 1] : undefined;
    return { approved: true, data: numbered ?? line };
  }

  async function readVerdict({ schemaJson }: Interrupt, signal: AbortSignal): Promise<Answer | undefined> {
    for (;;) {
      const line = await keyboard.ask("Approve? y or n, then any feedback (Enter leaves it for later): ", signal);
      if (!line) return undefined;
      const [, verdict, feedback = ""] = /^(y|yes|n|no)(?:[\s,:]+(.*))?$/i.exec(line) ?? [];
      if (verdict === undefined) continue;
      const approved = /^y/i.test(verdict);
      const data = approved && schemaJson ? await keyboard.ask("Data, as JSON that fits the schema: ", signal) : "";
      if (data === undefined) return undefined;
      return { approved, feedback, data: data ? jsonOption("the data", data) : undefined };
    }
  }

  async function ask(interrupt: Interrupt, signal: AbortSignal): Promise<void> {
    io.note(`\n${await interruptText(session, interrupt)}`);
    for (;;) {
      try {
        const answer = await (interrupt.question ? readReply : readVerdict)(interrupt, signal);
        if (io.stopping.aborted) return undefined;
        if (!answer) return io.note(signal.aborted ? "It was settled meanwhile." : "Left for later.", "dim");
        const reply = await sendAnswer(session, interrupt.id, answer);
        return io.note(`${recordedText(reply.interrupt)}\n`);
      } catch (error) {
        if (!(error instanceof ClientError || error instanceof ExitError)) throw error;
        io.note(error.message, "red");
        if (error instanceof ClientError && codeOf(error) !== "invalid_answer") return undefined;
      }
    }
  }

  return {
    async askNext() {
      if (keyboard.hasEnded()) return false;
      const open = await listInterrupts(session, { runId, limit: asked.size + 1 });
      const interrupt = open.find(({ id }) => !asked.has(id));
      if (!interrupt) return false;
      asked.add(interrupt.id);
      await keyboard.discard();
      if (settled.has(interrupt.id)) return true;
      const abort = new AbortController();
      current = { id: interrupt.id, abort };
      await view.suspend(() => ask(interrupt, abort.signal));
      return true;
    },
    observe({ payload }) {
      if (payload.case !== "interruptResolved") return;
      settled.add(payload.value.id);
      if (payload.value.id === current?.id) current.abort.abort();
    },
    close: () => keyboard.close(),
  };
}
