import type { ToolContext } from "regraft";
import { failure, refusal } from "../_failure.ts";
import type { Target } from "./providers.ts";

/** The connection of one call, which carries one request and is dropped if it falls silent. */
export interface Line {
  readonly fetch: typeof fetch;
  /** Aborts with the call, or with a failure as its reason. */
  readonly signal: AbortSignal;
  /** Whether a request has been started. */
  used(): boolean;
  close(): void;
}

export function openLine({ provider, label }: Target, ctx: ToolContext): Line {
  const controller = new AbortController();
  const follow = (): void => controller.abort(ctx.signal.reason);
  ctx.signal.throwIfAborted();
  ctx.signal.addEventListener("abort", follow);
  let watch: NodeJS.Timeout | undefined;

  function stalled(): void {
    const message = `${label} sent nothing for ${provider.stallTimeout / 1000}s (stall_timeout)`;
    controller.abort(failure("model_interrupted", message, { outcomeUnknown: true }));
  }

  return {
    signal: controller.signal,
    used: () => watch !== undefined,
    async fetch(url, init) {
      if (watch) {
        // Google's client sends the prompt again to go on with a long answer, which nothing has been reserved for.
        controller.abort(refusal("model_truncated", `the answer is longer than ${label} gives in one request`));
      }
      watch ??= setTimeout(stalled, provider.stallTimeout);
      // A redirect would take a key in `x-api-key` to another host.
      const response = await fetch(url, { ...init, redirect: "manual", signal: controller.signal });
      watch.refresh();
      const heard = new TransformStream<Uint8Array, Uint8Array>({
        transform(bytes, next) {
          watch?.refresh();
          next.enqueue(bytes);
        },
      });
      return new Response(response.body?.pipeThrough(heard), response);
    },
    close() {
      clearTimeout(watch);
      ctx.signal.removeEventListener("abort", follow);
      controller.abort();
    },
  };
}
