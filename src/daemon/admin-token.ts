import fs from "node:fs";
import { newTokenValue } from "../api/access/tokens.ts";
import { RegraftError } from "../model/errors.ts";

/** The owner's token, which is made at the first start and kept from then on. */
export function loadAdminToken(file: string): string {
  const kept = fs.existsSync(file) ? fs.readFileSync(file, "utf8").trim() : "";
  if (kept === "") {
    const token = newTokenValue();
    fs.writeFileSync(`${file}.new`, `${token}\n`, { mode: 0o600, flush: true });
    fs.renameSync(`${file}.new`, file);
    return token;
  }
  if (!/^[!-~]{32,}$/.test(kept)) {
    const fix = "delete it, and the next start makes a new one";
    throw new RegraftError("invalid_config", `${file} must hold one word of 32 or more ASCII characters; ${fix}`);
  }
  fs.chmodSync(file, 0o600);
  return kept;
}
