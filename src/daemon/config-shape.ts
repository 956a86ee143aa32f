import { dictionary, orBlank, record } from "../definition/shape/collections.ts";
import { failureNotice } from "../definition/shape/failure-notice.ts";
import { modelFields } from "../definition/shape/models.ts";
import { choice, duration, filledText, flag, number } from "../definition/shape/scalars.ts";
import { type Infer, mismatch, refuse, type Shape } from "../definition/shape/shape.ts";
import { budget } from "../definition/shape/step.ts";
import { parseAddress } from "./address.ts";
import { retentionShape } from "./retention-shape.ts";
import { tracingShape } from "./telemetry/settings.ts";

const address: Shape<string> = {
  schema: { type: ["string", "integer"] },
  read(value, at) {
    if (typeof value !== "object" && parseAddress(String(value))) return String(value);
    return mismatch(at, value, "an address", "write HOST:PORT, such as 127.0.0.1:7420, with no http://");
  },
};

const count = number("integer", 1);

function atMost(most: number, shape: Shape<number>): Shape<number> {
  return {
    schema: shape.schema,
    read(value, at) {
      const found = shape.read(value, at);
      if (found === undefined || found <= most) return found;
      return refuse(at, "is more than the daemon can handle", `write ${most} or less`);
    },
  };
}

const units: Readonly<Record<string, number>> = {
  b: 1,
  kb: 1e3,
  mb: 1e6,
  gb: 1e9,
  kib: 2 ** 10,
  mib: 2 ** 20,
  gib: 2 ** 30,
};

const size: Shape<number> = {
  schema: { type: ["string", "integer"] },
  read(value, at) {
    if (typeof value !== "string") return count.read(value, at);
    const [, amount, unit = ""] = /^(\d+(?:\.\d+)?) ?(b|[kmg]i?b)$/.exec(value.trim().toLowerCase()) ?? [];
    const bytes = Math.floor(Number(amount) * (units[unit] ?? 0));
    return bytes > 0 ? bytes : mismatch(at, value, "a size", "write a number of bytes, or a size such as 64MiB");
  },
};

/** A request may be twice this long, and must fit in one string. */
const bytes = atMost(200 * 2 ** 20, size);
/** Values are walked by recursion. */
const depth = atMost(1000, count);

const logLevel = choice("debug", "info", "warn", "error", "silent");

export type LogLevel = Infer<typeof logLevel>;

/** The settings that a flag or a variable can give too. */
export const overridable = {
  grpc: address,
  http: address,
  insecure: flag,
  log_level: logLevel,
  stop_grace: duration,
  tls_cert: orBlank(filledText),
  tls_key: orBlank(filledText),
};

export const configFile = record({
  ...overridable,
  ...modelFields,
  plugins: orBlank(dictionary),
  default_budget: budget,
  retention: retentionShape,
  tracing: orBlank(tracingShape),
  on_run_failure: failureNotice,
  limits: orBlank(
    record({
      file_bytes: bytes,
      file_steps: count,
      file_depth: depth,
      run_nodes: count,
      value_bytes: bytes,
      value_depth: depth,
      webhook_bytes: bytes,
      workflow_depth: depth,
    }),
  ),
});

/** Settings as `regraft.yaml` spells them. */
export type Settings = Infer<typeof configFile>;
