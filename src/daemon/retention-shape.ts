import { mapOr, orBlank, record } from "../definition/shape/collections.ts";
import { duration, milliseconds, timeout } from "../definition/shape/scalars.ts";
import { type Infer, refuse, type Shape } from "../definition/shape/shape.ts";
import type { Retention } from "../model/retention.ts";

/** Zero is refused because it could be meant as "off", and a caller needs a moment to fetch a result. */
const period: Shape<string> = {
  schema: timeout.schema,
  read(value, at) {
    if (value === "none") return value;
    const found = duration.read(value, at);
    if (found === undefined || Number(milliseconds(found)) >= 60_000) return found;
    return refuse(at, "must be 1m or longer", 'write "none" to keep runs for good');
  },
};

export const retentionShape = orBlank(mapOr(record({ completed: period, failed: period, cancelled: period }), period));

export function retentionOf(given: Infer<typeof retentionShape> = {}): Retention {
  const periodOf = (status: keyof Retention): number | undefined =>
    milliseconds(typeof given === "string" ? given : given[status]);
  return { completed: periodOf("completed"), failed: periodOf("failed"), cancelled: periodOf("cancelled") };
}
