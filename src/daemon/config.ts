import fs from "node:fs";
import path from "node:path";
import { fileProblem, type Finding, inFileOrder, toProblems } from "../definition/findings.ts";
import { decodeFile, readDocument } from "../definition/index.ts";
import { noticeOf } from "../definition/shape/failure-notice.ts";
import { withModelSettings } from "../definition/shape/models.ts";
import { parseDuration } from "../model/duration.ts";
import { messageOf, RegraftError, refuseFile } from "../model/errors.ts";
import type { Json, JsonObject } from "../model/json.ts";
import { defaultLimits, type Limits } from "../model/limits.ts";
import type { FailureNotice } from "../model/trigger.ts";
import type { Retention } from "../model/retention.ts";
import type { Budget } from "../model/workflow.ts";
import { type Address, parseAddress } from "./address.ts";
import { configFile, type LogLevel, overridable, type Settings } from "./config-shape.ts";
import { retentionOf } from "./retention-shape.ts";
import type { TlsFiles } from "./tls.ts";

export interface Config {
  readonly dir: string;
  readonly grpc: Address;
  readonly http: Address;
  readonly insecure: boolean;
  readonly tls: TlsFiles | undefined;
  /** What the rest was made from. */
  readonly settings: Settings;
  readonly logLevel: LogLevel;
  /** Milliseconds. */
  readonly stopGrace: number;
  readonly limits: Limits;
  readonly pluginConfig: JsonObject;
  readonly defaultBudget: Budget | undefined;
  readonly retention: Retention;
  readonly onRunFailure: FailureNotice | undefined;
}

export interface Flags {
  /** The project folder. */
  readonly dir: string;
  readonly grpc?: string | undefined;
  readonly http?: string | undefined;
  readonly insecure?: boolean | undefined;
  readonly logLevel?: string | undefined;
  readonly tlsCert?: string | undefined;
  readonly tlsKey?: string | undefined;
}

/** The milliseconds that a stop may take after `stop_grace`: for aborted attempts, teardowns and the last replies. */
export const stopMargin = 20_000;

const file = "regraft.yaml";

const refusal = (name: string, message: string, hint: string): RegraftError =>
  refuseFile("invalid_config", [fileProblem(name, message, hint)]);

function readText(dir: string): string {
  if (!fs.statSync(dir, { throwIfNoEntry: false })?.isDirectory()) {
    throw new RegraftError("invalid_config", `${dir} is not a folder; check --dir and REGRAFT_DIR`);
  }
  if (!fs.lstatSync(path.join(dir, file), { throwIfNoEntry: false })) {
    if (!fs.existsSync(path.join(dir, "regraft.yml"))) return "";
    throw refusal("regraft.yml", "settings are not read from this file", `rename it to ${file}`);
  }
  try {
    return decodeFile(fs.readFileSync(path.join(dir, file)));
  } catch (error) {
    throw refusal(file, messageOf(error), "");
  }
}

function readFile(dir: string): Settings {
  const text = readText(dir);
  if (text === "") return {};
  const { document, problems, locate } = readDocument(text, file, defaultLimits);
  if (document === undefined) throw refuseFile("invalid_config", problems);
  const findings: Finding[] = [];
  const at = { path: [], report: (finding: Finding) => findings.push(finding) };
  const settings = configFile.read(document ?? {}, at) ?? {};
  const plugins = withModelSettings(settings.plugins, settings, at);
  if (findings.length === 0) return { ...settings, plugins };
  throw refuseFile("invalid_config", inFileOrder(toProblems(findings, { file, document, locate })));
}

/** Checks flags or variables as the file's own keys are checked. `nameOf` spells a key as its source does. */
function readOverrides(values: Readonly<Record<string, Json | undefined>>, nameOf: (key: string) => string): Settings {
  const given = Object.entries(values).flatMap(([key, value]) => (value === undefined ? [] : [[key, value] as const]));
  const report = ({ path: [key], message, hint }: Finding): never => {
    throw refusal("", message.replace(String(key), nameOf(String(key))), hint);
  };
  return configFile.read(Object.fromEntries(given), { path: [], report }) ?? {};
}

function readVariables(env: NodeJS.ProcessEnv): Settings {
  const nameOf = (key: string): string => `REGRAFT_${key.toUpperCase()}`;
  const values: Record<string, Json | undefined> = {};
  for (const key of Object.keys(overridable)) values[key] = env[nameOf(key)]?.trim() || undefined;
  const { insecure } = values;
  if (typeof insecure === "string" && /^(true|false|1|0)$/i.test(insecure))
    values["insecure"] = /^[t1]/i.test(insecure);
  return readOverrides(values, nameOf);
}

/** A path in the file starts from the project folder, and one in a flag or a variable from the current folder. */
function readTlsFiles(dir: string, settings: Settings, overrides: Settings): TlsFiles | undefined {
  const [cert, key] = (["tls_cert", "tls_key"] as const).map(
    (name) => settings[name] && path.resolve(overrides[name] ? "." : dir, settings[name]),
  );
  if (cert && key) return { cert, key };
  if (!cert && !key) return undefined;
  const [given, missing] = cert ? ["tls_cert", "tls_key"] : ["tls_key", "tls_cert"];
  throw refusal("", `${given} is set without ${missing}`, "set both, or neither");
}

/** Flags come first, then variables, then `regraft.yaml`. Throws `invalid_config`. */
export function loadConfig(flags: Flags, env: NodeJS.ProcessEnv): Config {
  const dir = path.resolve(flags.dir);
  const flagged = {
    grpc: flags.grpc,
    http: flags.http,
    insecure: flags.insecure || undefined,
    log_level: flags.logLevel,
    tls_cert: flags.tlsCert,
    tls_key: flags.tlsKey,
  };
  const overrides = {
    ...readVariables(env),
    ...readOverrides(flagged, (key) => `--${key.replaceAll("_", "-")}`),
  };
  const settings = { ...readFile(dir), ...overrides };
  const { limits = {} } = settings;
  return {
    dir,
    grpc: parseAddress(settings.grpc ?? "") ?? { host: "127.0.0.1", port: 7420 },
    http: parseAddress(settings.http ?? "") ?? { host: "127.0.0.1", port: 7421 },
    insecure: settings.insecure ?? false,
    tls: readTlsFiles(dir, settings, overrides),
    settings,
    logLevel: settings.log_level ?? "info",
    stopGrace: parseDuration(settings.stop_grace ?? "") ?? 30_000,
    pluginConfig: settings.plugins ?? {},
    defaultBudget: settings.default_budget,
    retention: retentionOf(settings.retention),
    onRunFailure: noticeOf(settings.on_run_failure),
    limits: {
      fileBytes: limits.file_bytes ?? defaultLimits.fileBytes,
      fileSteps: limits.file_steps ?? defaultLimits.fileSteps,
      fileDepth: limits.file_depth ?? defaultLimits.fileDepth,
      runNodes: limits.run_nodes ?? defaultLimits.runNodes,
      valueBytes: limits.value_bytes ?? defaultLimits.valueBytes,
      valueDepth: limits.value_depth ?? defaultLimits.valueDepth,
      webhookBytes: limits.webhook_bytes ?? defaultLimits.webhookBytes,
      workflowDepth: limits.workflow_depth ?? defaultLimits.workflowDepth,
    },
  };
}
