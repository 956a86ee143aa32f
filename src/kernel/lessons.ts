import type { Fault, Lesson } from "../model/calls.ts";
import type { Memory, Surroundings } from "./protocol.ts";
import { type Node, wholeOf } from "./state/node.ts";

const mostLessons = 10;

const cut = (text: string, length: number): string =>
  text.length <= length ? text : `${text.slice(0, length).replace(/[\ud800-\udbff]$/, "")}…`;

/** A message without the parts that differ between occurrences of one fault. Statuses such as 429 stay. */
export function patternOf(message: string): string {
  const pattern = cut(message, 2000)
    .replace(/"[^"\n]*"|`[^`\n]*`|(?<!\w)'[^'\n]*'/g, "<text>")
    .replace(/\b(?=[\da-f-]*\d)[\da-f][\da-f-]{7,}\b/gi, "<id>")
    .replace(/\d+(\.\d+)?/g, (number) => (/^[45]\d\d$/.test(number) ? number : "<n>"))
    .replace(/\s+/g, " ");
  // Cut last, or ids of different lengths would move the place of the cut.
  return cut(pattern, 300);
}

/** What one failed attempt teaches. The host has masked the fault, and the recorded input holds no secret. */
export function distil(node: Node, fault: Fault): Lesson {
  return {
    stepId: wholeOf(node).step.id,
    tried: node.step.target.name,
    code: fault.code,
    pattern: patternOf(fault.message),
    message: cut(fault.message, 1000),
    input: cut(node.input ?? "", 500),
    output: fault.output === undefined ? "" : cut(JSON.stringify(fault.output), 1000),
    count: 1,
  };
}

export function isSameLesson(a: Lesson, b: Lesson): boolean {
  return a.pattern === b.pattern && a.code === b.code && a.tried === b.tried;
}

/** Adds a lesson to a list, merged by pattern. The most frequent come first, and the latest among equals. */
export function mergeLesson(lessons: readonly Lesson[], lesson: Lesson): Lesson[] {
  const count = lesson.count + (lessons.find((known) => isSameLesson(known, lesson))?.count ?? 0);
  // The new one always stays, or a full list could never learn anything.
  const others = lessons.filter((known) => !isSameLesson(known, lesson)).slice(0, mostLessons - 1);
  return [{ ...lesson, count }, ...others].toSorted((a, b) => b.count - a.count);
}

export function memoryOf(node: Node): Memory | undefined {
  return node.step.remembers ? { workflow: node.scope.workflow.id, stepId: wholeOf(node).step.id } : undefined;
}

/** What an attempt is told: the lessons of its own chain, and then those of earlier runs. */
export function lessonsFor({ around }: { around: Surroundings }, node: Node): readonly Lesson[] | undefined {
  const memory = memoryOf(node);
  if (!memory) return node.trouble?.lessons;
  const own = node.trouble?.lessons ?? [];
  const earlier = around.remembered(memory).filter((kept) => !own.some((lesson) => isSameLesson(lesson, kept)));
  return [...own, ...earlier].slice(0, mostLessons);
}
