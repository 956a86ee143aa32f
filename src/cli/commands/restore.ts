import fs from "node:fs";
import { restoreStore } from "../../daemon/index.ts";
import { refuseOthersData } from "../data-owner.ts";
import { usageError } from "../exit.ts";
import { count } from "../format/text.ts";
import type { Invocation } from "../invocation.ts";

export async function restore({ io, dir, server, json }: Invocation, file: string): Promise<void> {
  if (server !== undefined)
    throw usageError("restore works on a folder whose daemon is stopped; run it on that machine, without --server");
  if (!fs.statSync(dir, { throwIfNoEntry: false })?.isDirectory())
    throw usageError(`${dir} is not a folder; check --dir and REGRAFT_DIR`);
  if (!fs.statSync(file, { throwIfNoEntry: false })?.isFile()) throw usageError(`there is no file ${file}`);
  refuseOthersData(dir);
  const { replaced, census, tokens, tokensFromBackup } = await restoreStore(dir, file);
  const unfinishedRuns = Object.values(census.runs).reduce((sum, runs) => sum + runs, 0);
  if (json) return io.print(JSON.stringify({ unfinishedRuns, tokens, replaced }));
  io.note(`Restored ${file}, with ${count(unfinishedRuns, "unfinished run")} for the daemon to take up.`);
  if (replaced) io.note(`The store that it replaces is in ${replaced}.`);
  if (!tokensFromBackup) io.note(`The tokens of that store stay in force: ${tokens.join(", ") || "it has none"}.`);
  else if (tokens.length > 0)
    io.note(`Its tokens are ${tokens.join(", ")}. Revoke again any that you have revoked since.`);
}
