import { spawnSync } from "node:child_process";
import fs from "node:fs";
import net from "node:net";
import { installedFile } from "../../model/installation.ts";
import { silentLogger } from "../../model/logger.ts";
import { formatAddress } from "../address.ts";
import type { Config } from "../config.ts";
import { listenOnPort } from "../listeners.ts";
import { dateTrouble, loadCertificate } from "../tls.ts";
import { failed, type Finding, ok, skipped, warning } from "./finding.ts";

export function checkNode(version: string): Finding {
  const manifest: { engines: { node: string } } = JSON.parse(fs.readFileSync(installedFile("package.json"), "utf8"));
  const oldest = manifest.engines.node.replace(">=", "");
  if (version.localeCompare(oldest, "en", { numeric: true }) >= 0) return ok(`Node ${version}`);
  return failed(`Node ${version} is too old`, `install ${oldest} or later`);
}

export function checkGit(env: NodeJS.ProcessEnv): Finding {
  const { status, stdout } = spawnSync("git", ["--version"], { env, encoding: "utf8" });
  return status === 0
    ? ok(stdout.trim())
    : warning("git is not on the path", "install it if agents are to use worktrees");
}

/** Binds each address for a moment, as a start would, and takes no connection. */
export async function checkPorts(config: Config): Promise<Finding> {
  const keys = ["grpc", "http"] as const;
  const servers = keys.map((key) => ({ key, server: net.createServer((socket) => socket.destroy()) }));
  try {
    for (const { key, server } of servers)
      await listenOnPort({ server, setServing() {}, drain() {} }, key, config[key], silentLogger);
  } finally {
    for (const { server } of servers) server.close();
  }
  return ok(`${keys.map((key) => formatAddress(config[key])).join(" and ")} are free`);
}

export function checkCertificate({ tls }: Config): Finding {
  if (!tls) return skipped("tls_cert is not set");
  const certificate = loadCertificate(tls);
  const trouble = dateTrouble(certificate, Date.now());
  if (!trouble) return ok(`valid until ${certificate.validTo.toISOString()}`);
  return (trouble.invalid ? failed : warning)(trouble.message, `renew ${tls.cert}, and reload the daemon`);
}
