import fs from "node:fs";
import { messageOf } from "../../model/errors.ts";
import { exit, ExitError, usageError } from "../exit.ts";
import { isProject } from "../files.ts";
import type { Invocation } from "../invocation.ts";
import { admitAccount, createAccount } from "../service/account.ts";
import { findManager, readOwn, writeOwn } from "../service/manager.ts";
import { planService, type ServiceOptions } from "../service/plan.ts";
import { bare } from "../service/quoting.ts";
import { renderUnit } from "../service/unit.ts";

export async function print({ dir, io }: Invocation, options: ServiceOptions): Promise<void> {
  await io.print(renderUnit(planService(dir, options)));
}

export async function install({ dir, io, suggest }: Invocation, options: ServiceOptions): Promise<void> {
  const manager = findManager(options, io.env);
  const { unit, unitFile } = manager;
  const plan = planService(dir, options);
  if (!isProject(dir))
    throw usageError(
      `${dir} has no workflows/ or plugins/; give a project as --dir, or make one with \`regraft init\``,
    );
  const text = renderUnit(plan);
  if (readOwn(unitFile)?.includes(`\nWorkingDirectory=${bare(plan.dir)}\n`) === false) {
    throw new ExitError(
      exit.failed,
      `${unitFile} serves another project; choose another --name, or uninstall it first`,
    );
  }

  createAccount(plan, manager);
  if (plan.account && manager.running) admitAccount(plan, plan.account);
  writeOwn(unitFile, text);
  io.note(`Wrote ${unitFile}${plan.account ? `, which runs as ${plan.account}` : ""}.`);
  if (manager.running) manager.systemctl("daemon-reload");
  manager.systemctl("enable", unit);
  if (!manager.running || !options.start) return io.note(`Enabled ${unit}, and did not start it.`);

  const log = `journalctl ${options.user ? "--user " : ""}-u ${unit}`;
  try {
    manager.systemctl("restart", unit);
  } catch (error) {
    throw new ExitError(exit.failed, `${messageOf(error)}\n  the unit stays installed; its log says why: ${log} -e`);
  }
  io.note(
    `Started ${unit}.\n  Its log:    ${log} -f\n  Its health: ${plan.account ? "sudo " : ""}${suggest("doctor")}`,
  );
  if (options.user) io.note("To keep it running while you are logged out: loginctl enable-linger");
}

export async function uninstall({ io }: Invocation, options: ServiceOptions): Promise<void> {
  const manager = findManager(options, io.env);
  const { unit, unitFile, running } = manager;
  if (readOwn(unitFile) === undefined) return io.note(`There is no ${unitFile}, so nothing was removed.`);
  manager.systemctl("disable", ...(running ? ["--now"] : []), unit);
  fs.rmSync(unitFile);
  if (running) manager.systemctl("daemon-reload");
  io.note(`Removed ${unitFile}. The project, its data and its account are kept.`);
}
