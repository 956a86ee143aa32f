/** A place in a distributed trace, as the two headers of W3C Trace Context give it. */
export interface TraceContext {
  readonly traceparent: string;
  /** Empty if there is none. */
  readonly tracestate: string;
}

const traceparentPattern = /^(?!ff)([\da-f]{2})-((?!0{32})[\da-f]{32}-(?!0{16})[\da-f]{16}-[\da-f]{2})(-.*)?$/;
/** The standard asks that 512 characters be passed on. */
const tracestatePattern = /^[ -~]{1,512}$/;

/** The caller's place, from its headers or metadata. A malformed one is ignored, as the standard asks. */
export function readTraceContext(header: (name: string) => unknown): TraceContext | undefined {
  const given = header("traceparent");
  if (typeof given !== "string") return undefined;
  const [, version, fields, more] = traceparentPattern.exec(given.trim()) ?? [];
  if (fields === undefined || (version === "00" && more !== undefined)) return undefined;
  const state = header("tracestate");
  return {
    traceparent: `00-${fields}`,
    tracestate: typeof state === "string" && tracestatePattern.test(state) ? state : "",
  };
}
