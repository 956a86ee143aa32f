import { failure, refusal } from "../_failure.ts";
import type { Target } from "./providers.ts";

const lines = new WeakMap<AbortSignal, Line>();

/** The `fetch` of a client that many calls share. It knows each call's line by its signal. */
export const fetchOnLine: typeof fetch = async (url, init) => {
  const line = init?.signal && lines.get(init.signal);
  if (!line) throw new Error("the provider's client made a request that belongs to no call");
  return line.fetch(url, init);
};

/** Restarts `watch` with every piece. A `TransformStream` would be two more streams and a pipe for each open call. */
function watched(body: ReadableStream<Uint8Array>, watch: NodeJS.Timeout): ReadableStream<Uint8Array> {
  const reader = body.getReader();
  return new ReadableStream({
    async pull(next) {
      const { done, value } = await reader.read();
      if (done) return next.close();
      watch.refresh();
      next.enqueue(value);
    },
    cancel: (reason) => reader.cancel(reason),
  });
}

/** The connection of one call, which carries one request and is dropped if it falls silent. */
export class Line {
  readonly #controller = new AbortController();
  /** Aborts with the call, or with a failure as its reason. */
  readonly signal = this.#controller.signal;
  readonly #target: Target;
  readonly #call: AbortSignal;
  readonly #follow = (): void => this.drop(this.#call.reason);
  #watch: NodeJS.Timeout | undefined;

  constructor(target: Target, call: AbortSignal) {
    call.throwIfAborted();
    this.#target = target;
    this.#call = call;
    call.addEventListener("abort", this.#follow);
    lines.set(this.signal, this);
  }

  /** Whether a request has been started. */
  get used(): boolean {
    return this.#watch !== undefined;
  }

  async fetch(...[url, init]: Parameters<typeof fetch>): Promise<Response> {
    const { label, provider } = this.#target;
    // Google's client sends the prompt again to go on with a long answer, which nothing has been reserved for.
    if (this.used) this.drop(refusal("model_truncated", `the answer is longer than ${label} gives in one request`));
    const watch = (this.#watch ??= setTimeout(() => {
      const message = `${label} sent nothing for ${provider.stallTimeout / 1000}s (stall_timeout)`;
      this.drop(failure("model_interrupted", message, { outcomeUnknown: true }));
    }, provider.stallTimeout));
    // A redirect would take a key in `x-api-key` to another host. With just these two, fetch keeps no copy of the body.
    const response = await fetch(url, { ...init, redirect: "error", window: null });
    watch.refresh();
    return new Response(response.body && watched(response.body, watch), response);
  }

  drop(reason: unknown): void {
    this.#controller.abort(reason);
  }

  close(): void {
    clearTimeout(this.#watch);
    this.#call.removeEventListener("abort", this.#follow);
  }
}
