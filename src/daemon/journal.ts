import fs from "node:fs";
import { isObject, type Json, type JsonObject } from "../model/json.ts";

/** Whether systemd has connected this descriptor to its journal. The variable alone may have been inherited. */
export function isJournal(descriptor: number, env: NodeJS.ProcessEnv): boolean {
  if (!env.JOURNAL_STREAM) return false;
  const { dev, ino } = fs.fstatSync(descriptor, { bigint: true });
  return env.JOURNAL_STREAM === `${dev}:${ino}`;
}

/** Syslog's priorities, by pino's levels. */
const priorities: Readonly<Record<number, number>> = { 20: 7, 30: 6, 40: 4, 50: 3 };

/** The journal takes each line as an entry, so each needs the priority, and no text can bring one of its own. */
export function withPriority(priority: number, text: string): string {
  return text
    .split(/[\r\n\0]+/)
    .map((line) => `<${priority}>${line}`)
    .join("\n");
}

const show = (value: Json): string =>
  typeof value === "string" && /^[!#-~]+$/.test(value) ? value : JSON.stringify(value);

/** One of pino's records as `message key=value`. The journal has the time and the pid already. */
export function toJournal(record: string): string {
  const {
    level,
    msg = "",
    time: _time,
    pid: _pid,
    ...fields
  }: JsonObject & { level: number; msg?: string } = JSON.parse(record);
  const stack = isObject(fields["err"]) ? fields["err"]["stack"] : undefined;
  const hasStack = typeof stack === "string";
  const pairs = Object.entries(fields).flatMap(([key, value]) =>
    hasStack && key === "err" ? [] : `${key}=${show(value)}`,
  );
  return `${withPriority(priorities[level] ?? 3, [msg, ...pairs].join(" ") + (hasStack ? `\n${stack}` : ""))}\n`;
}
