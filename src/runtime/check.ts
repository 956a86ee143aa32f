import fs from "node:fs";
import os from "node:os";
import path from "node:path";
import { type CheckedFile, checkFiles, type Subject } from "../catalog/check.ts";
import { createHost } from "../host/create-host.ts";
import { systemClock } from "../model/clock.ts";
import { RegraftError } from "../model/errors.ts";
import type { JsonObject } from "../model/json.ts";
import type { Limits } from "../model/limits.ts";
import { silentLogger } from "../model/logger.ts";

export type { CheckedFile, Subject };

/** Checks files with no data folder. Code is loaded in a child process, and paths are relative to the current folder. */
export async function checkApart(
  subjects: readonly Subject[],
  { dir, limits, pluginConfig }: { readonly dir: string; readonly limits: Limits; readonly pluginConfig: JsonObject },
): Promise<CheckedFile[]> {
  const cacheDir = fs.mkdtempSync(path.join(os.tmpdir(), "regraft-check-"));
  const host = createHost({
    cacheDir,
    workDir: dir,
    loadBundle: async () => undefined,
    secret(name) {
      throw new RegraftError("unknown_secret", `the secret ${name} is not at hand while files are checked`);
    },
    pluginConfig,
    limits,
    clock: systemClock,
    logger: silentLogger,
  });
  try {
    return await checkFiles(subjects, { root: process.cwd(), host, limits });
  } finally {
    await host.close();
    fs.rmSync(cacheDir, { recursive: true, force: true });
  }
}
