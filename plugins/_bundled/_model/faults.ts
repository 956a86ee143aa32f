import { codeOf, failure, refusal } from "../_failure.ts";
import { retryAfter } from "../_retry-after.ts";
import type { Target } from "./providers.ts";

export interface Diagnosis {
  readonly error: Error;
  /** True if the provider certainly did no work that it charges for. */
  readonly free: boolean;
}

/** What the SDK's errors, and the error events inside a stream, have between them. */
interface Said {
  readonly message?: unknown;
  readonly statusCode?: unknown;
  readonly responseBody?: unknown;
  readonly responseHeaders?: Readonly<Record<string, string>>;
  readonly type?: unknown;
  readonly code?: unknown;
  readonly cause?: unknown;
}

const saidBy = (error: unknown): Said => (typeof error === "object" && error !== null ? error : { message: error });
const textOf = (value: unknown): string => (typeof value === "string" ? value : "");

// No provider has a status of its own for these, so they are known by their codes and words.
const noCredit = /insufficient_quota|credit balance is too low|billing_(error|hard_limit)|"quotaId":\s*"\w*PerDay/i;
const badKey = /API_KEY_INVALID|API key not valid/;
const tooLong =
  /context[_ ](length|window|size)|prompt is too long|input token count.{0,40}exceeds|maximum model length/i;

const neverSent = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|E(HOST|NET)UNREACH|UND_ERR_CONNECT_TIMEOUT)$|CERT|^ERR_SSL_/;
/** A gateway gave up waiting, while the model may have gone on. */
const gatewayTimeouts = new Set([504, 524]);
const worthRetrying = new Set([408, 409, 425]);

function waitOf({ responseHeaders: headers = {}, responseBody }: Said): number | undefined {
  const exact = Number.parseFloat(headers["retry-after-ms"] ?? "");
  if (exact >= 0) return exact;
  // Google puts it in the body.
  return retryAfter(headers["retry-after"] ?? /"retryDelay":\s*"([\d.]+)s"/.exec(textOf(responseBody))?.[1]);
}

function keyAdvice({ provider: { name, secrets } }: Target): string {
  if (secrets.length > 0) return `check the key in ${secrets.join(" or ")}, and that it may use this model`;
  return `no key was sent: name one as providers.${name}.secret in regraft.yaml`;
}

function refusalOf(status: number, said: Said, target: Target): Error {
  const words = [said.message, said.responseBody, said.code, said.type].map(textOf).join(" ");
  // A page from a proxy can be long, and cutting it could split a secret past masking.
  const detail = [said.responseBody, said.message].map(textOf).filter((text) => text !== "" && text.length <= 2000);
  const isBare = !/^\s*\{\s*"(type|error)"/.test(textOf(said.responseBody));
  const reason = (isBare ? detail[0] : detail.at(-1))?.trim().replace(/\.$/, "");
  const what = `${target.label} answered ${status}${reason ? `: ${reason}` : ""}`;
  const { name } = target.provider;

  if (status === 402 || noCredit.test(words))
    return refusal("model_quota", `${what}; add credit or raise the account's limit, then resume the run`);
  if (status === 401 || status === 403 || badKey.test(words))
    return refusal("model_auth", `${what}; ${keyAdvice(target)}`);
  if (status === 429) return failure("model_throttled", what, { retryAfterMs: waitOf(said) });
  if (status === 413 || tooLong.test(words)) {
    const advice = "shorten the prompt, lower max_output_tokens, or use a model with a larger context window";
    return refusal("model_context", `${what}; ${advice}`);
  }
  if (status >= 500 || worthRetrying.has(status))
    return failure("model_unavailable", what, { retryAfterMs: waitOf(said) });
  if (status === 404) return refusal("unknown_model", `${what}; check the model's name and the base_url of "${name}"`);
  return refusal("model_rejected", what);
}

function causesOf(error: unknown): unknown[] {
  const causes: unknown[] = [];
  for (let at = error; at !== undefined && causes.length < 6; at = saidBy(at).cause) causes.push(at);
  return causes;
}

/** What a failed request means. `sent` is false if the SDK made none, and `heard` is true once the model has spoken. */
export function diagnose(thrown: unknown, target: Target, stage: { sent: boolean; heard: boolean }): Diagnosis {
  const said = saidBy(thrown);
  const { label, provider } = target;
  if (!stage.sent) {
    return { error: refusal("invalid_input", `cannot send this to ${label}: ${textOf(said.message)}`), free: true };
  }
  const status = Number(said.statusCode ?? said.code);
  if (status >= 300 && status < 600) {
    return { error: refusalOf(status, said, target), free: !stage.heard && !gatewayTimeouts.has(status) };
  }
  const causes = causesOf(thrown);
  const root = causes.at(-1);
  const reason = textOf(saidBy(root).message) || codeOf(root);
  if (reason === "unexpected redirect") {
    const message = `${label} answered with a redirect; redirects are not followed, so correct base_url`;
    return { error: refusal("model_rejected", message), free: true };
  }
  if (causes.some((cause) => neverSent.test(codeOf(cause))) || reason === "bad port") {
    const message = `cannot reach provider "${provider.name}" at ${new URL(provider.baseUrl).origin}: ${reason}`;
    return { error: failure("model_unavailable", message), free: true };
  }
  const message = `the answer of ${label} broke off: ${reason}`;
  return { error: failure("model_interrupted", message, { outcomeUnknown: true }), free: false };
}
