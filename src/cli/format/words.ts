import { type Timestamp, timestampDate, timestampMs } from "@bufbuild/protobuf/wkt";
import { type Failure, RunStatus, SkipReason, StepStatus, type Usage } from "../../gen/regraft/v1/common_pb.ts";
import { formatDuration } from "../../model/duration.ts";
import type { Json } from "../../model/json.ts";

/** An enum's value as the docs spell it. A newer daemon may send one that has no name here. */
export function word(names: Readonly<Record<number, string>>, value: number): string {
  return (names[value] ?? "unknown").toLowerCase();
}

export function stepState({ status, skipReason }: { status: StepStatus; skipReason: SkipReason }): string {
  return status === StepStatus.SKIPPED ? `skipped (${word(SkipReason, skipReason)})` : word(StepStatus, status);
}

export function hasEnded({ status }: { status: RunStatus }): boolean {
  return status === RunStatus.COMPLETED || status === RunStatus.FAILED || status === RunStatus.CANCELLED;
}

/** UTC, to the second. */
export function timeText(time: Timestamp | undefined): string {
  return time ? `${timestampDate(time).toISOString().slice(0, 19)}Z` : "";
}

/** To the millisecond under a second, and less exact from there on. */
export function elapsedText(milliseconds: number): string {
  if (milliseconds < 1000) return `${Math.max(0, Math.round(milliseconds))}ms`;
  if (milliseconds < 60_000) return `${(milliseconds / 1000).toFixed(1)}s`;
  return formatDuration(Math.round(milliseconds / 1000) * 1000);
}

export function spanText(from: Timestamp | undefined, to: Timestamp | undefined): string {
  return from && to ? elapsedText(timestampMs(to) - timestampMs(from)) : "";
}

/** With no known price there are no dollars to show, and a small cost does not round to nothing. */
export function usageText(usage: Usage | undefined): string {
  const { tokens = 0, usd = 0 } = usage ?? {};
  return [tokens && `${tokens} tokens`, usd && `$${usd.toFixed(usd < 0.001 ? 6 : 4)}`].filter(Boolean).join(", ");
}

export function failureText(failure: Failure | undefined): string {
  return failure ? `${failure.message} (${failure.code})` : "";
}

/** A string as it is, null as nothing, and anything else as indented JSON. */
export function valueText(value: Json): string {
  if (value === null) return "";
  return typeof value === "string" ? value : JSON.stringify(value, null, 2);
}
