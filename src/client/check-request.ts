import type { DescField, DescMessage } from "@bufbuild/protobuf";
import { didYouMean } from "../model/suggest.ts";
import { ClientError } from "./client-error.ts";

const isRecord = (value: unknown): value is Readonly<Record<string, unknown>> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

const refusal = (message: string): ClientError =>
  new ClientError(message, { status: "invalid_argument", code: "invalid_request" });

function checkField({ message, fieldKind }: DescField, value: unknown, at: string): void {
  if (!message || value === undefined || value === null || fieldKind === "map") return;
  if (message.typeName === "google.protobuf.Value") {
    if (fieldKind === "list" || (isRecord(value) && isRecord(value["kind"]) && "case" in value["kind"])) return;
    throw refusal(`${at} takes a google.protobuf.Value; wrap it in toValue()`);
  }
  if (!message.typeName.startsWith("regraft.")) return;
  for (const item of fieldKind === "list" && Array.isArray(value) ? value : [value]) checkRequest(message, item, at);
}

/** Encoding drops what it does not know, so without a type checker a misspelt field or a bare input would just vanish. */
export function checkRequest(schema: DescMessage, request: unknown, at: string = schema.name): void {
  if (!isRecord(request)) throw refusal(`${at} must be an object`);
  for (const [key, value] of Object.entries(request)) {
    if (value === undefined || key.startsWith("$")) continue;
    const member = schema.members.find(({ localName }) => localName === key);
    if (!member) {
      const oneof = schema.field[key]?.oneof?.localName;
      const known = schema.members.map(({ localName }) => localName);
      const fix = oneof ? `; write ${oneof}: { case: "${key}", value }` : didYouMean(key, known);
      throw refusal(`${at} has no field "${key}"${fix}`);
    }
    if (member.kind === "field") checkField(member, value, `${at}.${key}`);
  }
}
