import { createHash, createHmac, timingSafeEqual } from "node:crypto";
import type { IncomingHttpHeaders } from "node:http";
import type { WebhookTrigger } from "../../model/trigger.ts";

/** Digests have one length, so the time tells neither where the texts differ nor how long the secret is. */
function same(given: Buffer, expected: Buffer): boolean {
  const digest = (bytes: Buffer): Buffer => createHash("sha256").update(bytes).digest();
  return timingSafeEqual(digest(given), digest(expected));
}

/** Whether a delivery comes from someone who has the secret. Without its `body`, whether it still could. */
export function isAuthentic(
  trigger: WebhookTrigger,
  secret: string,
  headers: IncomingHttpHeaders,
  body?: Buffer,
): boolean {
  const { verify, header, algorithm } = trigger;
  const proof = headers[header];
  if (typeof proof !== "string" || proof === "") return false;
  // Node reads a header's bytes as Latin-1.
  if (verify === "token") return same(Buffer.from(proof.replace(/^bearer +/i, ""), "latin1"), Buffer.from(secret));
  if (!body) return true;
  const expected = createHmac(algorithm, secret).update(body).digest();
  const signature = proof.startsWith(`${algorithm}=`) ? proof.slice(algorithm.length + 1) : proof;
  const isHex = signature.length === 2 * expected.length;
  return same(Buffer.from(signature, isHex ? "hex" : "base64"), expected);
}

const credentialName =
  /auth(?!or\b)|cookie|token|secret|sig(nature)?\b|hmac|passw|credential|jwt|assertion|session|(?<!idempotency.?)key\b/i;

/** Headers or query parameters, less each that is named like a credential or as one of `names`, or has one of `secrets`. */
export function withoutCredentials<Value>(
  fields: Readonly<Record<string, Value | undefined>>,
  names: readonly string[],
  secrets: readonly string[],
): Record<string, Value> {
  const isHarmless = (name: string, value: Value): boolean =>
    !credentialName.test(name) && !names.includes(name) && !secrets.some((secret) => String(value).includes(secret));
  return Object.fromEntries(
    Object.entries(fields).flatMap(([name, value]) =>
      value !== undefined && isHarmless(name, value) ? [[name, value]] : [],
    ),
  );
}
