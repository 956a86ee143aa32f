import { record } from "../../definition/shape/collections.ts";
import { choice, filledText } from "../../definition/shape/scalars.ts";
import { type Infer, mismatch, refuse, type Shape } from "../../definition/shape/shape.ts";
import { RegraftError } from "../../model/errors.ts";
import type { Json } from "../../model/json.ts";

const protocol = choice("http/protobuf", "http/json", "grpc");

/** The complaint never quotes the value, which may have a password in it. */
const endpoint: Shape<string> = {
  schema: { type: "string", pattern: "^https?://" },
  read: (value, at) =>
    typeof value === "string" && /^https?:\/\/[^\s/@]+(\/\S*)?$/.test(value) && URL.canParse(value)
      ? value
      : refuse(at, "must be an http:// or https:// URL with no password", "write one such as http://127.0.0.1:4318"),
};

const share: Shape<number> = {
  schema: { type: "number", minimum: 0, maximum: 1 },
  read: (value, at) =>
    typeof value === "number" && value >= 0 && value <= 1
      ? value
      : mismatch(at, value, "a number from 0 to 1", "write 0.1 to record a tenth of the runs"),
};

const sampler = choice(
  "always_on",
  "always_off",
  "traceidratio",
  "parentbased_always_on",
  "parentbased_always_off",
  "parentbased_traceidratio",
);

export const tracingShape = record(
  { endpoint, protocol, sample: share, service_name: filledText },
  { refused: { headers: { message: "headers do not belong in this file", hint: "set OTEL_EXPORTER_OTLP_HEADERS" } } },
);

export type TracingSettings = Infer<typeof tracingShape>;

export interface Export {
  readonly url: string;
  readonly protocol: Infer<typeof protocol>;
  readonly serviceName: string;
  /** The share of traces that are recorded. */
  readonly sample: number;
  /** Whether a caller's own choice comes before `sample`. */
  readonly followsCaller: boolean;
}

/** Where traces go, if anywhere. OpenTelemetry's variables come before the file. Throws `invalid_config`. */
export function exportOf(file: TracingSettings, env: NodeJS.ProcessEnv): Export | undefined {
  const given = (name: string): string | undefined => env[`OTEL_${name}`]?.trim() || undefined;
  function read<T>(name: string, shape: Shape<T>, parse = (text: string): Json => text): T | undefined {
    const text = given(name);
    const report = ({ message, hint }: { message: string; hint: string }): never => {
      throw new RegraftError("invalid_config", `${message}\n  ${hint}`);
    };
    return text === undefined ? undefined : shape.read(parse(text), { path: [`OTEL_${name}`], report });
  }

  const exporters = given("TRACES_EXPORTER")
    ?.toLowerCase()
    .split(/\s*,\s*/) ?? ["otlp"];
  if (given("SDK_DISABLED")?.toLowerCase() === "true" || !exporters.includes("otlp")) return undefined;
  const exact = read("EXPORTER_OTLP_TRACES_ENDPOINT", endpoint);
  const url = exact ?? read("EXPORTER_OTLP_ENDPOINT", endpoint) ?? file.endpoint;
  if (url === undefined) return undefined;

  const chosen =
    read("EXPORTER_OTLP_TRACES_PROTOCOL", protocol) ?? read("EXPORTER_OTLP_PROTOCOL", protocol) ?? file.protocol;
  const rule = read("TRACES_SAMPLER", sampler);
  const ratio = rule?.endsWith("ratio")
    ? read("TRACES_SAMPLER_ARG", share, (text) => (Number.isNaN(Number(text)) ? text : Number(text)))
    : undefined;
  return {
    url: exact || chosen === "grpc" ? url : url.replace(/(\/v1\/traces)?\/*$/, "/v1/traces"),
    protocol: chosen ?? "http/protobuf",
    serviceName: file.service_name ?? "regraft",
    sample: rule ? (ratio ?? (rule.endsWith("off") ? 0 : 1)) : (file.sample ?? 1),
    followsCaller: rule?.startsWith("parentbased") ?? true,
  };
}
