import net from "node:net";
import tls from "node:tls";
import grpc from "@grpc/grpc-js";
import { ClientError } from "./client-error.ts";

export interface Security {
  /** Connect with TLS, trusting the authorities that Node trusts. */
  readonly tls?: boolean | undefined;
  /** The PEM text of the authorities to trust instead, or of a self-signed certificate. It implies `tls`. */
  readonly ca?: string | Uint8Array | undefined;
}

export const usesTls = (security: Security): boolean => security.tls === true || security.ca !== undefined;

export function secure(
  address: string,
  security: Security,
): { credentials: grpc.ChannelCredentials; options?: grpc.ChannelOptions } {
  if (!usesTls(security)) return { credentials: grpc.credentials.createInsecure() };
  const ca = security.ca === undefined ? null : Buffer.from(security.ca);
  if (ca && !ca.includes("-----BEGIN CERTIFICATE-----")) {
    const message = "the CA holds no PEM certificate, which begins with -----BEGIN CERTIFICATE-----";
    throw new ClientError(message, { status: "invalid_argument" });
  }
  const host = address.replace(/^\[|\]?:\d+$/g, "");
  if (!net.isIP(host)) return { credentials: grpc.credentials.createSsl(ca) };
  // gRPC would send the address as the server's name, which TLS forbids and Node warns of. It is still what is verified.
  const checkServerIdentity: typeof tls.checkServerIdentity = (_name, cert) => tls.checkServerIdentity(host, cert);
  return {
    credentials: grpc.credentials.createSsl(ca, null, null, { checkServerIdentity }),
    options: { "grpc.ssl_target_name_override": "regraft.invalid", "grpc.default_authority": address },
  };
}
