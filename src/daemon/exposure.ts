import { RegraftError } from "../model/errors.ts";
import { formatAddress, isLoopback } from "./address.ts";
import type { Config } from "./config.ts";

/** The risks that `insecure` accepts. Without it, the first is thrown as `invalid_config`. */
export function checkExposure(config: Config): string[] {
  if (config.tls) return [];
  const risks = (["grpc", "http"] as const)
    .filter((key) => !isLoopback(config[key]))
    .map(
      (key) =>
        `${key} is set to ${formatAddress(config[key])}, beyond loopback, where tokens would travel as plain text`,
    );
  if (config.insecure || risks.length === 0) return risks;
  const fix = "use 127.0.0.1, set tls_cert and tls_key, or put a TLS proxy in front and pass --insecure";
  throw new RegraftError("invalid_config", `${risks[0]}\n  ${fix}`);
}
