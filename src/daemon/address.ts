import net from "node:net";

export interface Address {
  readonly host: string;
  readonly port: number;
}

/** Reads `host:port` or `[ipv6]:port`. A bare port, with or without its colon, is on loopback. */
export function parseAddress(text: string): Address | undefined {
  const match = /^(?:(?:\[([\da-f:.]+)\]|([\w.-]*)):)?(\d{1,5})$/i.exec(text.trim());
  const port = Number(match?.[3]);
  if (!match || port > 65_535) return undefined;
  const host = match[1] ?? match[2] ?? "";
  return { host: /^(localhost)?$/i.test(host) ? "127.0.0.1" : host, port };
}

export function formatAddress({ host, port }: Address): string {
  return host.includes(":") ? `[${host}]:${port}` : `${host}:${port}`;
}

/** A name never counts, since what it resolves to can change. */
export function isLoopback({ host }: Address): boolean {
  return host === "::1" || (net.isIPv4(host) && host.startsWith("127."));
}
