import { timestampMs } from "@bufbuild/protobuf/wkt";
import { SkipReason, WaitReason } from "../../gen/regraft/v1/common_pb.ts";
import type { Event } from "../../gen/regraft/v1/event_pb.ts";
import { isStreamed } from "../format/event.ts";
import { count } from "../format/text.ts";
import { elapsedText, word } from "../format/words.ts";
import type { Line } from "../io.ts";

/** The fold of a run's events into what a terminal shows. It holds only the steps that are under way. */
export interface Progress {
  /** Gives the line that the event leaves behind for good, if any. */
  add(event: Event): Line | undefined;
  /** The steps under way and a summary, in a bounded number of lines. */
  frame(now: number): Line[];
}

interface Active {
  readonly since: number;
  waiting: boolean;
  detail: string;
  /** The end of the text that its attempt has streamed. */
  streamed: string;
  /** How many of its nodes have ended. */
  ended: number;
}

const mostActiveLines = 10;
const mostEndedLines = 40;
const longestStreamed = 40;
const spinner = "⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏";

const parentOf = (path: string): string => path.replace(/(\/[^/[]*|\[\d+\](~\d+)?)$/, "");

export function createProgress(): Progress {
  const active = new Map<string, Active>();
  const totals = { completed: 0, failed: 0, skipped: 0, cancelled: 0 };
  let started: number | undefined;
  let endedLines = 0;

  function update(path: string, time: number, change: Partial<Active>): undefined {
    if (path === "") return;
    const step = active.get(path) ?? { since: time, waiting: false, detail: "", streamed: "", ended: 0 };
    active.set(path, Object.assign(step, change));
  }

  function end(path: string, outcome: keyof typeof totals, line?: Line): Line | undefined {
    totals[outcome] += 1;
    active.delete(path);
    const parent = active.get(parentOf(path));
    if (parent) parent.ended += 1;
    // Items and rounds are counted on their container's line.
    return line && !path.includes("[") && ++endedLines <= mostEndedLines ? line : undefined;
  }

  return {
    add({ payload, stepId: path, time: timestamp }) {
      const time = timestamp ? timestampMs(timestamp) : 0;
      started ??= time;
      switch (payload.case) {
        case "stepStarted": {
          const { attempt } = payload.value;
          return update(path, time, { waiting: false, streamed: "", detail: attempt > 1 ? `attempt ${attempt}` : "" });
        }
        case "scopeOpened":
        case "stepWoken":
        case "stepDequeued":
        case "interruptResolved":
          return update(path, time, { waiting: false, detail: "" });
        case "stepProgress":
        case "stepLog": {
          const step = active.get(path);
          const { message } = payload.value;
          if (!step) return undefined;
          if (!isStreamed(payload.value)) return update(path, time, { detail: message });
          const streamed = Array.from((step.streamed + message).replace(/\s+/g, " "))
            .slice(-longestStreamed)
            .join("");
          return update(path, time, { streamed, detail: streamed });
        }
        case "stepQueued":
          return update(path, time, { waiting: true, detail: `waiting for ${payload.value.message}` });
        case "stepWaiting": {
          const { reason, name } = payload.value;
          return update(path, time, { waiting: true, detail: `waiting: ${word(WaitReason, reason)} ${name}` });
        }
        case "stepRetrying":
          return update(path, time, { waiting: true, detail: "waiting: retry" });
        case "interruptRequested":
          return update(path, time, { waiting: true, detail: `waiting: ${payload.value.message}` });
        case "stepCompleted": {
          const step = active.get(path);
          const parts = [path, step && elapsedText(time - step.since), step?.ended && count(step.ended, "node")];
          return end(path, "completed", { text: `✓ ${parts.filter(Boolean).join("  ")}`, color: "green" });
        }
        case "stepSkipped": {
          const text = `- ${path}  skipped (${word(SkipReason, payload.value.reason)})`;
          return end(path, "skipped", { text, color: "dim" });
        }
        case "stepFailed":
          return end(path, "failed");
        case "stepCancelled":
          return end(path, "cancelled");
        default:
          return undefined;
      }
    },
    frame(now) {
      const mark = spinner[Math.floor(now / 100) % spinner.length];
      const lines: Line[] = [];
      for (const [path, { since, waiting, detail, ended }] of active) {
        if (lines.length === mostActiveLines) break;
        const parts = [path, elapsedText(now - since), ended && `${ended} done`, detail].filter(Boolean);
        lines.push({ text: `${waiting ? "…" : mark} ${parts.join("  ")}`, color: waiting ? "yellow" : "cyan" });
      }
      if (active.size > lines.length) lines.push({ text: `  and ${active.size - lines.length} more`, color: "dim" });
      const counts = Object.entries(totals).flatMap(([outcome, total]) => (total ? [`${total} ${outcome}`] : []));
      return [...lines, { text: [...counts, elapsedText(now - (started ?? now))].join(" · "), color: "dim" }];
    },
  };
}
