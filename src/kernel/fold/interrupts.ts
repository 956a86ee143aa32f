import type {
  InterruptAnswered,
  InterruptEscalated,
  InterruptRequested,
  InterruptResolved,
} from "../../gen/regraft/v1/event_pb.ts";
import type { Node } from "../state/node.ts";
import { extrasOf, type Interrupt, nodeAt, type Run, visit } from "../state/run.ts";
import { read, resolutions } from "../wire.ts";
import { dropPermits, setWait } from "./membership.ts";

function changing(run: Run, id: string): Interrupt {
  const { interrupts, changedInterrupts } = extrasOf(run);
  const interrupt = interrupts.get(id);
  if (!interrupt) throw new Error(`run ${run.id} has no interrupt ${id}`);
  changedInterrupts.add(interrupt);
  return interrupt;
}

function hold(run: Run, { node, deadline, id }: Interrupt): void {
  setWait(run, node, { reason: "interrupt", until: deadline, name: id });
}

export function requested(run: Run, node: Node, event: InterruptRequested, at: number): void {
  const { id, stage, covers, message, deadline } = event;
  const holder = event.holder ? nodeAt(run, event.holder) : undefined;
  const gate = holder ? run.library.rules(read(run, event.rule), event.literal)[0]?.gate : node.step.gates[stage];
  const chain = { holder, stage, stages: event.stages || node.step.gates.length };
  if (!gate) throw new Error(`step ${node.path} has no gate ${stage}`);
  const shown = {
    message,
    payload: read(run, event.payload),
    input: read(run, event.input),
    config: read(run, event.config),
  };
  const progress = { votes: [], deadline, escalated: false, timedOut: false };
  node.interrupt = { id, node, gate, covers, createdAt: at, status: "open", ...chain, ...shown, ...progress };
  if (stage === 0) node.approval = undefined;
  node.ready = undefined;
  dropPermits(run, node.number);
  extrasOf(run).interrupts.set(id, node.interrupt);
  hold(run, changing(run, id));
}

export function answered(run: Run, event: InterruptAnswered, at: number): void {
  const { by, approved, feedback } = event;
  changing(run, event.id).votes.push({ by, approved, feedback, data: read(run, event.data), time: at });
}

export function escalated(run: Run, event: InterruptEscalated): void {
  const interrupt = changing(run, event.id);
  interrupt.escalated = true;
  interrupt.deadline = event.deadline;
  hold(run, interrupt);
}

export function resolved(run: Run, event: InterruptResolved): void {
  const interrupt = changing(run, event.id);
  const { node, stage } = interrupt;
  interrupt.status = resolutions.word(event.resolution);
  interrupt.timedOut = event.timedOut;
  if (interrupt.status !== "withdrawn") {
    node.approval = { last: interrupt, passed: interrupt.status === "approved" ? stage + 1 : stage, inherited: false };
  }
  node.interrupt = undefined;
  setWait(run, node, undefined);
  node.status = "pending";
  visit(run, node);
}
