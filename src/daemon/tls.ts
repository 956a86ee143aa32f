import { createPrivateKey, X509Certificate } from "node:crypto";
import fs from "node:fs";
import tls from "node:tls";
import { messageOf, RegraftError } from "../model/errors.ts";

/** Absolute paths. */
export interface TlsFiles {
  readonly cert: string;
  readonly key: string;
}

/** A certificate chain and its key, in PEM, which are known to work together. */
export interface Certificate {
  readonly pem: { readonly cert: Buffer; readonly key: Buffer };
  readonly validFrom: Date;
  readonly validTo: Date;
}

const refusal = (message: string, fix: string): RegraftError =>
  new RegraftError("invalid_config", `${message}\n  ${fix}`);

function attempt<T>(work: () => T, message: string, fix: string): T {
  try {
    return work();
  } catch (error) {
    throw refusal(`${message} (${messageOf(error)})`, fix);
  }
}

/** Throws `invalid_config`. */
export function loadCertificate(files: TlsFiles): Certificate {
  const read = (part: keyof TlsFiles): Buffer =>
    attempt(
      () => fs.readFileSync(files[part]),
      `tls_${part} cannot be read`,
      "check the path, and that the daemon's user may read the file",
    );
  const pem = { cert: read("cert"), key: read("key") };
  if (!pem.cert.includes("-----BEGIN CERTIFICATE-----")) {
    const fix = pem.cert.includes("PRIVATE KEY")
      ? "it holds a key; are tls_cert and tls_key swapped?"
      : "convert it to PEM";
    throw refusal(`tls_cert: ${files.cert} holds no PEM certificate`, fix);
  }
  if (pem.key.includes("ENCRYPTED")) {
    throw refusal(`tls_key: ${files.key} needs a passphrase`, "remove it with: openssl pkey -in OLD -out NEW");
  }
  const leaf = attempt(() => new X509Certificate(pem.cert), `tls_cert: ${files.cert} is damaged`, "copy it again");
  const key = attempt(
    () => createPrivateKey(pem.key),
    `tls_key: ${files.key} holds no PEM private key`,
    "give the key that the certificate was made for",
  );
  if (!leaf.checkPrivateKey(key)) {
    const fix = "give the key that the certificate was made for, and put the server's own certificate first in a chain";
    throw refusal(`tls_key: ${files.key} is not the key of ${files.cert}`, fix);
  }
  attempt(() => tls.createSecureContext(pem), `tls_cert: ${files.cert} cannot be used`, "get a new certificate");
  return { pem, validFrom: new Date(leaf.validFrom), validTo: new Date(leaf.validTo) };
}

const warningTime = 14 * 86_400_000;

/** What an operator should hear about a certificate's dates. When it is `invalid`, clients refuse it. */
export function dateTrouble(
  { validFrom, validTo }: Certificate,
  now: number,
): { invalid: boolean; message: string } | undefined {
  const [from, to] = [validFrom.toISOString(), validTo.toISOString()];
  if (now < validFrom.getTime()) return { invalid: true, message: `the certificate is not valid until ${from}` };
  if (now > validTo.getTime()) return { invalid: true, message: `the certificate expired at ${to}` };
  if (now < validTo.getTime() - warningTime) return undefined;
  return { invalid: false, message: `the certificate expires at ${to}` };
}
