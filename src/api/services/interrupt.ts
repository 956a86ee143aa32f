import type { InterruptService } from "../../gen/regraft/v1/interrupt_pb.ts";
import type { Runtime } from "../../runtime/runtime.ts";
import type { Handlers } from "../endpoint.ts";
import { invalid, readPageSize, readValue, required } from "../fields.ts";
import { withHeartbeats } from "../heartbeats.ts";
import { showInterrupt } from "../present/interrupt.ts";
import { createRoom, fill } from "../present/room.ts";

export function interruptHandlers({ engine, clock }: Runtime): Handlers<typeof InterruptService> {
  return {
    async listInterrupts({ runId, includeSettled, pageSize, pageToken }) {
      const size = readPageSize(pageSize, 100);
      const filter = { runId: runId || undefined, includeSettled, after: pageToken || undefined, limit: size + 1 };
      const found = await engine.interrupts(filter);
      // A wrong id must not pass for a run with nothing to answer.
      if (runId && found.length === 0) await engine.get(runId);
      const room = createRoom();
      const interrupts = fill(room, found.slice(0, size), (view) => showInterrupt(room, view));
      return { interrupts, nextPageToken: interrupts.length < found.length ? interrupts.at(-1)?.id : "" };
    },

    async answerInterrupt({ interruptId, approved, feedback, data }, { actor }) {
      const id = required(interruptId, "interrupt_id");
      if (approved === undefined) throw invalid("approved is missing: true approves or answers, and false rejects");
      const view = await engine.answer(id, { approved, feedback, data: readValue(data, "data") }, actor);
      return { interrupt: showInterrupt(createRoom(), view) };
    },

    async *watchInterrupts({ runId }, { signal }) {
      // A wrong id would leave the stream silent for ever.
      if (runId) await engine.get(runId);
      for await (const view of withHeartbeats(engine.watchInterrupts(runId || undefined, signal), clock)) {
        yield { interrupt: view && showInterrupt(createRoom(), view) };
      }
    },
  };
}
