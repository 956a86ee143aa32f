import { type Event, EventSchema } from "../gen/regraft/v1/event_pb.ts";
import { RegraftError } from "../model/errors.ts";
import { didYouMean } from "../model/suggest.ts";

const typeNames: ReadonlyMap<string | undefined, string> = new Map(
  EventSchema.fields.filter((field) => field.oneof).map((field) => [field.localName, field.name.replaceAll("_", ".")]),
);

export function typeOf(event: Event): string {
  return typeNames.get(event.payload.case) ?? "";
}

/** Whether an event is of one of the types or families. No pattern means all. */
export function filterOf(patterns: readonly string[]): (event: Event) => boolean {
  const known = [...typeNames.values()];
  const matches = (pattern: string): string[] => {
    const types = known.filter((type) =>
      pattern.endsWith("*") ? type.startsWith(pattern.slice(0, -1)) : type === pattern,
    );
    if (types.length === 0)
      throw new RegraftError("invalid_request", `there is no event type "${pattern}"${didYouMean(pattern, known)}`);
    return types;
  };
  const wanted = new Set(patterns.length > 0 ? patterns.flatMap(matches) : known);
  return (event) => wanted.has(event.type);
}
