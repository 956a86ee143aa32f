import { isDeepStrictEqual } from "node:util";
import type { Settings } from "./config-shape.ts";
import type { Config } from "./config.ts";

/** The keys that `Daemon.reload` applies. Any other needs a restart. */
const live: readonly string[] = [
  "log_level",
  "stop_grace",
  "plugins",
  "providers",
  "default_model",
  "prices",
  "on_run_failure",
] satisfies (keyof Settings)[];
/** A port can change its certificate, but not whether it has one. */
const liveWithTls: readonly string[] = ["tls_cert", "tls_key"] satisfies (keyof Settings)[];

/** The keys whose new values a daemon that started with `started` cannot take up. */
export function keysNeedingRestart(started: Config, next: Config): string[] {
  const [before, after] = [new Map(Object.entries(started.settings)), new Map(Object.entries(next.settings))];
  const applied = started.tls && next.tls ? [...live, ...liveWithTls] : live;
  return [...new Set([...before.keys(), ...after.keys()])].filter(
    (key) => !applied.includes(key) && !isDeepStrictEqual(before.get(key), after.get(key)),
  );
}
