import type { Dependency, Step } from "./workflow.ts";

/** The other steps that a step's templates and conditions read, when it has these edges into it. */
export function referencesOf(step: Step, edges: readonly Dependency[] = step.dependsOn): string[] {
  const readers = [
    [step.when, step.input, step.config, step.forEach, step.repeat?.until, step.limit?.key, step.recovery?.config],
    edges.map((edge) => edge.when),
    step.gates.flatMap((gate) => [gate.message, gate.payload, gate.notify?.input, gate.notify?.config]),
  ];
  const ids = new Set(readers.flat().flatMap((reader) => reader?.references.steps ?? []));
  ids.delete(step.id);
  return [...ids];
}
