import { RegraftError } from "../../model/errors.ts";

type StepCode = (ctx: never) => unknown;

/** Where the engine, which may ask for a step's code before replay has got to it, meets the function. */
export interface InlineSteps {
  /** The result lets go of the code, and of all that it closes over. */
  reach(key: string, code: StepCode): () => void;
  request(key: string): Promise<StepCode>;
  /** The function will reach no more steps. */
  close(): void;
}

export function createInlineSteps(): InlineSteps {
  const reached = new Map<string, StepCode>();
  const awaited = new Map<string, ((code: StepCode | undefined) => void)[]>();
  let closed = false;
  return {
    reach(key, code) {
      reached.set(key, code);
      for (const give of awaited.get(key) ?? []) give(code);
      awaited.delete(key);
      return () => void reached.delete(key);
    },
    async request(key) {
      let code = reached.get(key);
      if (!code && !closed) code = await new Promise((give) => awaited.set(key, [...(awaited.get(key) ?? []), give]));
      if (!code) throw new RegraftError("cancelled", "the function ended before it reached this step");
      return code;
    },
    close() {
      closed = true;
      for (const waiters of awaited.values()) for (const give of waiters) give(undefined);
      awaited.clear();
    },
  };
}
