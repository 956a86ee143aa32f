import { messageOf } from "../../model/errors.ts";
import { once } from "../../model/once.ts";
import { checkApart } from "../../runtime/check.ts";
import { secretNames } from "../../runtime/diagnose.ts";
import { type Config, loadConfig } from "../config.ts";
import { checkExposure } from "../exposure.ts";
import { checkHolder, checkPermissions, checkSpace, checkStore } from "./data.ts";
import { checkFiles, checkModelKeys, checkSecrets } from "./files.ts";
import { type Finding, type Holder, ok, skipped, warning } from "./finding.ts";
import { checkCertificate, checkGit, checkNode, checkPorts } from "./machine.ts";

export type { Holder };

export interface Examination {
  readonly dir: string;
  readonly env: NodeJS.ProcessEnv;
  /** Gives nothing if no process serves the folder. */
  readonly askHolder: () => Promise<Holder | undefined>;
}

type Check = () => Promise<Finding | Finding[]> | Finding | Finding[];

/** Runs every check. One that throws has failed, and the others go on. */
export async function* examine({
  dir,
  env,
  askHolder,
}: Examination): AsyncIterable<Finding & { readonly check: string }> {
  let config: Config | undefined;
  let holder: Holder | undefined;
  const configured =
    (check: (config: Config) => ReturnType<Check>): Check =>
    () =>
      config ? check(config) : skipped("it needs the configuration");
  const files = once(async () => (config ? checkApart([{ project: dir }], config) : []));
  const secrets = (): readonly string[] => holder?.secrets ?? secretNames(dir, env);

  const checks: Record<string, Check> = {
    node: () => checkNode(process.versions.node),
    git: () => checkGit(env),
    configuration() {
      config = loadConfig({ dir }, env);
      const risks = checkExposure(config).map((risk) =>
        warning(risk, "set tls_cert and tls_key, unless a proxy adds TLS"),
      );
      return risks.length > 0 ? risks : ok(`valid, for ${dir}`);
    },
    permissions: () => checkPermissions(dir),
    daemon: async () => checkHolder(dir, (holder = await askHolder())),
    disk: () => checkSpace(dir),
    store: () => checkStore(dir),
    files: configured(async () => checkFiles(await files(), holder)),
    secrets: configured(async (valid) => checkSecrets(await files(), valid, secrets())),
    models: configured(async (valid) => checkModelKeys(await files(), valid, secrets())),
    ports: configured((valid) => (holder?.daemon ? ok("the daemon has bound its own") : checkPorts(valid))),
    certificate: configured(checkCertificate),
  };
  for (const [check, run] of Object.entries(checks)) {
    try {
      for (const finding of [await run()].flat()) yield { check, ...finding };
    } catch (error) {
      yield { check, status: "failed", message: messageOf(error) };
    }
  }
}
