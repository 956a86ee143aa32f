/** A number of places, given out first come first served. */
export class Places {
  readonly #count: number;
  readonly #waiting = new Set<() => void>();
  #taken = 0;

  constructor(count: number) {
    this.#count = count;
  }

  get idle(): boolean {
    return this.#taken === 0;
  }

  /** Resolves once the caller has a place, which it must `leave`. If it rejects, the caller has none. */
  async take(signal: AbortSignal): Promise<void> {
    signal.throwIfAborted();
    if (this.#taken < this.#count) return void this.#taken++;
    return new Promise((resolve, reject) => {
      const withdraw = (): void => {
        this.#waiting.delete(enter);
        reject(signal.reason);
      };
      const enter = (): void => {
        signal.removeEventListener("abort", withdraw);
        resolve();
      };
      this.#waiting.add(enter);
      signal.addEventListener("abort", withdraw);
    });
  }

  leave(): void {
    const [next] = this.#waiting;
    if (!next) return void this.#taken--;
    this.#waiting.delete(next);
    next();
  }
}
