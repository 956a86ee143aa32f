import { setTimeout as delay } from "node:timers/promises";
import { messageOf } from "../model/errors.ts";
import { createCallTable, type Runner } from "./call-table.ts";
import { createExecutor } from "./executor/executor.ts";
import type { UserModule } from "./executor/module.ts";
import type { KeyLocks } from "./key-locks.ts";
import type { HostOptions, Patience } from "./options.ts";
import type { ProcessGroups } from "./process/groups.ts";

/** What the runners of one host share. */
export interface RunnerSetting extends HostOptions {
  readonly patience: Patience;
  readonly locks: KeyLocks;
  readonly groups: ProcessGroups;
}

/** Runs a bundled or an adopted module in this process, where a call that ignores its signal cannot be killed. */
export function createLocalRunner(module: UserModule, setting: RunnerSetting): Runner {
  const { logger, patience } = setting;
  const executor = createExecutor(module, { ...setting, report: (report) => table.receive(report) });
  const table = createCallTable({
    locks: setting.locks,
    grace: patience.grace,
    send: (command) => executor.handle(command),
    secret: setting.secret,
    overdue(what, id, durable) {
      // A function whose first call came after the abort waits for that call for ever, and does nothing else.
      if (durable) table.receive({ type: "stopped", id });
      else logger.warn({ plugin: module.name }, `${what} was aborted but goes on; it must stop when ctx.signal aborts`);
    },
    changed() {},
  });

  return {
    call: (request, listener) => table.call(request, listener),
    consult: (question, ended) => table.consult(question, ended),
    async close() {
      table.silence();
      table.endAll(() => ({ kind: "lost", crashed: false, message: "Regraft is stopping" }));
      const done = new AbortController();
      try {
        await Promise.race([executor.close(), delay(patience.teardown, undefined, done)]);
      } catch (error) {
        logger.warn({ plugin: module.name }, `teardown failed: ${messageOf(error)}`);
      }
      done.abort();
    },
  };
}
