import { spawnSync } from "node:child_process";
import fs from "node:fs";
import { examine, type Holder } from "../../daemon/doctor/index.ts";
import { otherOwner } from "../data-owner.ts";
import { exit, usageError } from "../exit.ts";
import { count, indent } from "../format/text.ts";
import type { Invocation } from "../invocation.ts";
import { dialSocket } from "../link.ts";

async function askHolder(dir: string): Promise<Holder | undefined> {
  const link = await dialSocket(dir);
  if (!link) return undefined;
  const { admin, workflows, plugins } = link.client;
  const options = { signal: AbortSignal.timeout(10_000) };
  try {
    const { daemon, pid, version } = await admin.getStatus({}, options);
    const { secrets } = await admin.listSecrets({}, options);
    const flows = await workflows.listWorkflows({}, options);
    const loaded = await plugins.listPlugins({}, options);
    return {
      daemon,
      pid,
      version,
      secrets: secrets.map(({ name }) => name),
      names: [
        ...flows.workflows.map(({ id }) => id),
        ...loaded.plugins.flatMap(({ offers }) => offers.map(({ name }) => name)),
      ],
      problems: [...flows.problems, ...loaded.problems],
    };
  } finally {
    await link.close();
  }
}

/** Root passes every check of permissions, and must not load plugins that the service's account can change. */
function becomeOwner({ dir, io }: Invocation): void {
  const owner = otherOwner(dir);
  if (!owner) return;
  // A uid with no account, as in a container, has no other groups.
  const groups = spawnSync("id", ["-G", String(owner.uid)], { encoding: "utf8" }).stdout.match(/\d+/g) ?? [];
  process.setgroups?.(groups.map(Number));
  process.setgid?.(owner.gid);
  process.setuid?.(owner.uid);
  io.note(`Checking as the data folder's owner, uid ${owner.uid}.`, "dim");
}

export async function doctor(invocation: Invocation, { strict }: { strict?: boolean }): Promise<number> {
  const { dir, io, json, server } = invocation;
  if (server !== undefined)
    throw usageError("doctor looks at a project's folder; run it on the daemon's machine, without --server");
  if (!fs.statSync(dir, { throwIfNoEntry: false })?.isDirectory())
    throw usageError(`${dir} is not a folder; check --dir and REGRAFT_DIR`);
  becomeOwner(invocation);
  const findings = [];
  for await (const finding of examine({ dir, env: io.env, askHolder: () => askHolder(dir) })) {
    findings.push(finding);
    const head = finding.status.padEnd(9) + finding.check.padEnd(15);
    if (!json) await io.print(head + indent(finding.message, " ".repeat(head.length)).trimStart());
  }
  const failures = findings.filter(({ status }) => status === "failed").length;
  const warnings = findings.filter(({ status }) => status === "warning").length;
  const healthy = failures === 0 && !(strict && warnings > 0);
  if (json) await io.print(JSON.stringify({ healthy, findings }));
  else io.note(`${count(failures, "failure")}, ${count(warnings, "warning")}.`);
  return healthy ? exit.ok : exit.failed;
}
