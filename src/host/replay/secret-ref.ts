import type { SecretPlace } from "../../model/calls.ts";
import { RegraftError } from "../../model/errors.ts";
import type { Json, ValueLimits } from "../../model/json.ts";
import { copyJson } from "../../sdk/json-copy.ts";

/** Known by a private field, which no data can have. */
export class SecretReference {
  readonly #secret: Omit<SecretPlace, "path">;

  constructor(name: string, prefix: string | undefined) {
    this.#secret = prefix ? { name, prefix } : { name };
  }

  static read(value: object): Omit<SecretPlace, "path"> | undefined {
    return #secret in value ? value.#secret : undefined;
  }

  toString(): never {
    throw new RegraftError(
      "invalid_call",
      `the reference to the secret ${this.#secret.name} has no text; put it into a call's input as a whole value, and give secretRef a prefix for any text before it`,
    );
  }

  toJSON(): never {
    return this.toString();
  }
}

/** A copy of a call's input with "[secret]" for each reference, and where those were. */
export function readInput(value: unknown, what: string, limits: ValueLimits): { input: Json; secrets: SecretPlace[] } {
  const secrets: SecretPlace[] = [];
  const input = copyJson(value, {
    what,
    code: "invalid_call",
    depth: limits.valueDepth,
    replace(part, path) {
      const secret = SecretReference.read(part);
      if (secret) secrets.push({ path: [...path], ...secret });
      return secret && "[secret]";
    },
  });
  return { input, secrets };
}
