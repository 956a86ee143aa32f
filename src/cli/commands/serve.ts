import { usageError } from "../exit.ts";
import type { Invocation } from "../invocation.ts";

interface ServeOptions {
  readonly grpc?: string;
  readonly http?: string;
  readonly insecure?: boolean;
  readonly logLevel?: string;
}

export async function serve({ dir, server }: Invocation, options: ServeOptions): Promise<void> {
  if (server !== undefined)
    throw usageError("--server names a daemon to call; to choose where this one listens, use --grpc");
  const daemon = await import("../../daemon/index.ts");
  await daemon.serve({ ...options, dir });
}
