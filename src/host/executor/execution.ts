import { RegraftError } from "../../model/errors.ts";
import type { RunningFunction } from "../function.ts";
import { createMask, type Mask } from "../mask.ts";
import type { Answer, Need, Report } from "../protocol.ts";
import { createTextStream, type TextStream } from "./text-stream.ts";

/**
 * One call inside an executor. Most calls use none of these parts, so each is made on first use, and the methods are a
 * class's rather than closures.
 */
export class Execution {
  readonly id: number;
  /** For a durable function. It resolves with nothing if the function never starts. */
  function: Promise<RunningFunction | undefined> | undefined;
  /** True while it only waits for others, as a function does for its calls. It has then stopped once it is aborted. */
  onlyWaits = false;
  /** How many of its `ctx.queue` waits the engine has been told of. */
  waits = 0;
  readonly #send: (report: Report) => void;
  #mask: Mask | undefined;
  #stream: TextStream | undefined;
  #over = false;
  #reason: Error | undefined;
  #controller: AbortController | undefined;
  #cleanups: Set<() => void> | undefined;
  #asked: Map<number, (answer: Answer) => void> | undefined;
  #asks = 0;

  constructor(id: number, send: (report: Report) => void, mask?: Mask) {
    this.id = id;
    this.#send = send;
    this.#mask = mask;
  }

  /** True once it has ended or been aborted. */
  get over(): boolean {
    return this.#over;
  }

  get aborted(): boolean {
    return this.#reason !== undefined;
  }

  get mask(): Mask {
    return (this.#mask ??= createMask());
  }

  get hasSecrets(): boolean {
    return this.#mask?.isEmpty() === false;
  }

  get signal(): AbortSignal {
    this.#controller ??= new AbortController();
    if (this.#reason) this.#controller.abort(this.#reason);
    return this.#controller.signal;
  }

  /** What to reject with when something is asked of a call that is over. */
  get reason(): Error {
    return this.#reason ?? new RegraftError("cancelled", "the call has ended; await what it starts before it returns");
  }

  /** It is dropped if the call is over. */
  report(report: Report): void {
    if (!this.#over) this.#send(report);
  }

  /** Streamed text is progress, whose data tells it from a report. */
  stream(text: string): void {
    if (this.#over) return;
    this.#stream ??= createTextStream(this.mask, (message) =>
      this.report({ type: "progress", id: this.id, message, data: { stream: true } }),
    );
    this.#stream.write(text);
  }

  /** Runs `cleanup` when the call is over. The result withdraws it. */
  atEnd(cleanup: () => void): () => void {
    const cleanups = (this.#cleanups ??= new Set()).add(cleanup);
    return () => void cleanups.delete(cleanup);
  }

  ask(need: Need): Promise<Answer> {
    if (this.#over) return Promise.reject(this.reason);
    return new Promise((resolve, reject) => {
      const ask = ++this.#asks;
      const withdraw = this.atEnd(() => reject(this.reason));
      (this.#asked ??= new Map()).set(ask, (answer: Answer) => {
        withdraw();
        if (answer.fault) reject(Object.assign(new Error(answer.fault.message), { code: answer.fault.code }));
        else resolve(answer);
      });
      this.report({ type: "ask", id: this.id, ask, need });
    });
  }

  answer(ask: number, answer: Answer): void {
    this.#asked?.get(ask)?.(answer);
    this.#asked?.delete(ask);
  }

  abort(reason: string): void {
    if (this.#over) return;
    // By this name, libraries know an abort from a failure.
    this.#reason = Object.assign(new Error(reason), { name: "AbortError", code: "cancelled" });
    this.end();
    this.#controller?.abort(this.#reason);
  }

  end(): void {
    if (this.#over) return;
    this.#stream?.close();
    this.#over = true;
    if (this.#cleanups) for (const cleanup of this.#cleanups) cleanup();
  }
}
