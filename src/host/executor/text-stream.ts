import type { Mask } from "../mask.ts";

/** What `ctx.stream` is given, gathered into masked pieces. */
export interface TextStream {
  write(text: string): void;
  /** Sends all that is left. */
  close(): void;
}

/** Real time, since it paces what people see. */
const pause = 50;
const pieces = /.{1,8192}/gsu;
const halfCharacter = /[\ud800-\udbff]$/;

/** The first text goes at once, and from then on there is a pause between sendings. */
export function createTextStream(mask: Mask, send: (piece: string) => void): TextStream {
  let pending = "";
  let timer: NodeJS.Timeout | undefined;

  function emit(text: string): void {
    for (const [piece] of text.matchAll(pieces)) send(piece);
  }

  function flush(): void {
    const ready = pending.slice(0, mask.settled(pending)).replace(halfCharacter, "");
    pending = pending.slice(ready.length);
    timer = ready === "" ? undefined : setTimeout(flush, pause);
    emit(mask.text(ready));
  }

  return {
    write(text) {
      pending += text;
      if (!timer) flush();
    },
    close() {
      clearTimeout(timer);
      emit(mask.ending(pending));
    },
  };
}
