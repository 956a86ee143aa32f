import type { Flags } from "../../daemon/config.ts";
import { isJournal, withPriority } from "../../daemon/journal.ts";
import { messageOf } from "../../model/errors.ts";
import { ExitError, statusOf, usageError } from "../exit.ts";
import type { Invocation } from "../invocation.ts";

const errorPriority = 3;

export async function serve({ dir, server, io }: Invocation, options: Omit<Flags, "dir">): Promise<void> {
  if (server !== undefined)
    throw usageError("--server names a daemon to call; to choose where this one listens, use --grpc");
  const journal = isJournal(2, io.env);
  const daemon = await import("../../daemon/index.ts");
  try {
    await daemon.serve({ ...options, dir });
  } catch (error) {
    if (!journal) throw error;
    io.note(withPriority(errorPriority, messageOf(error)));
    throw new ExitError(statusOf(error));
  }
}
