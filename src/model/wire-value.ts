import { NullValue, type Value } from "@bufbuild/protobuf/wkt";
import type { Json } from "./json.ts";

const value = (kind: Value["kind"]): Value => ({ $typeName: "google.protobuf.Value", kind });

/** JSON as a `google.protobuf.Value`. A number that is not finite becomes null, as it does in JSON text. */
export function toValue(json: Json): Value {
  if (typeof json === "string") return value({ case: "stringValue", value: json });
  if (typeof json === "boolean") return value({ case: "boolValue", value: json });
  if (typeof json === "number" && Number.isFinite(json)) return value({ case: "numberValue", value: json });
  if (typeof json !== "object" || json === null) return value({ case: "nullValue", value: NullValue.NULL_VALUE });
  if (Array.isArray(json)) {
    return value({ case: "listValue", value: { $typeName: "google.protobuf.ListValue", values: json.map(toValue) } });
  }
  // `fromEntries` makes `__proto__` an ordinary key, which assignment does not.
  const fields = Object.fromEntries(Object.entries(json).map(([key, part]) => [key, toValue(part)]));
  return value({ case: "structValue", value: { $typeName: "google.protobuf.Struct", fields } });
}

/** A `google.protobuf.Value` as JSON. An absent one is null. */
export function fromValue(message: Value | undefined): Json {
  if (message === undefined) return null;
  const { kind } = message;
  if (kind.case === undefined || kind.case === "nullValue") return null;
  if (kind.case === "listValue") return kind.value.values.map(fromValue);
  if (kind.case !== "structValue") return kind.value;
  return Object.fromEntries(Object.entries(kind.value.fields).map(([key, part]) => [key, fromValue(part)]));
}
