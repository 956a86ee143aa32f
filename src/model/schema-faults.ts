import type { ErrorObject } from "ajv";
import { isObject } from "./json.ts";
import { didYouMean } from "./suggest.ts";

const mostShown = 10;

/** `/a/0/b` as `a[0].b`. */
function placeOf(pointer: string, key?: string): string {
  const keys = pointer
    .split("/")
    .slice(1)
    .map((part) => part.replaceAll("~1", "/").replaceAll("~0", "~"));
  if (key !== undefined) keys.push(key);
  const steps = keys.map((part) => {
    if (/^\d+$/.test(part)) return `[${part}]`;
    return /^[\w$-]+$/.test(part) ? `.${part}` : `[${JSON.stringify(part)}]`;
  });
  return steps.join("").replace(/^\./, "");
}

function describe({ keyword, instancePath, params, message, parentSchema }: ErrorObject, whole: string): string {
  const place = placeOf(instancePath) || whole;
  switch (keyword) {
    case "required":
      return `${placeOf(instancePath, params.missingProperty)} is required`;
    case "additionalProperties":
    case "unevaluatedProperties": {
      const key: string = params.additionalProperty ?? params.unevaluatedProperty;
      const known = isObject(parentSchema?.properties) ? Object.keys(parentSchema.properties) : [];
      return `${placeOf(instancePath, key)} is not a known key${didYouMean(key, known)}`;
    }
    case "enum":
      return `${place} must be one of ${JSON.stringify(params.allowedValues)}`;
    case "const":
      return `${place} must be ${JSON.stringify(params.allowedValue)}`;
    case "type":
      return `${place} must be ${[params.type].flat().join(" or ")}`;
    case "false schema":
      return `${place} is not allowed`;
    default:
      return `${place} ${message}`;
  }
}

/** Ajv's errors in one line. It names places and never quotes a value, which could be a secret. */
export function describeFaults(errors: readonly ErrorObject[], whole: string): string {
  const faults = errors.filter(({ keyword }) => keyword !== "if");
  const shown = new Set(faults.slice(0, mostShown).map((error) => describe(error, whole)));
  if (faults.length > mostShown) shown.add(`and ${faults.length - mostShown} more`);
  return [...shown].join("; ");
}
