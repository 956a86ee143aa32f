import type { Message } from "@bufbuild/protobuf";
import type { Abort } from "../engine/engine.ts";
import { readTraceContext } from "../model/trace-context.ts";
import type { Grant } from "./access/grant.ts";
import type { Reply, UnaryEndpoint } from "./endpoint.ts";

/**
 * Runs a unary call for as long as its grant lasts. `whenGone` registers what to do if the caller goes away; it is
 * called at most once, and only for a handler that waits.
 */
export function callUnary(
  endpoint: UnaryEndpoint,
  request: Message,
  grant: Grant,
  whenGone: Abort,
  header: (name: string) => unknown,
): Promise<Reply> {
  return new Promise((resolve, reject) => {
    let waits: (() => void)[] | undefined;
    let over = false;
    const abort = (): void => {
      if (over) return;
      over = true;
      for (const wait of waits ?? []) wait();
    };
    const onAbort: Abort = (wait) => {
      if (over) return wait();
      if (waits) return void waits.push(wait);
      waits = [wait];
      whenGone(abort);
    };
    const release = grant.hold((reason) => {
      reject(reason);
      abort();
    });
    const settle =
      <Outcome>(finish: (outcome: Outcome) => void) =>
      (outcome: Outcome): void => {
        over = true;
        release();
        finish(outcome);
      };
    endpoint
      .handle(request, { actor: grant.actor, onAbort, trace: () => readTraceContext(header) })
      .then(settle(resolve), settle(reject));
  });
}

/** Runs a stream until the caller has gone or its grant ends, which is thrown. Nothing is given after that. */
export async function* callStream<Item>(
  open: (signal: AbortSignal) => AsyncIterable<Item>,
  grant: Grant,
  gone: AbortSignal,
): AsyncIterable<Item> {
  if (gone.aborted) return;
  const end = new AbortController();
  let refusal: Error | undefined;
  const release = grant.hold((reason) => {
    refusal = reason;
    end.abort();
  });
  gone.addEventListener("abort", () => end.abort(), { once: true });
  try {
    for await (const item of open(end.signal)) {
      if (end.signal.aborted) break;
      yield item;
    }
    if (refusal) throw refusal;
  } finally {
    release();
    end.abort();
  }
}
