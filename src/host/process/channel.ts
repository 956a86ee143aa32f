import type { Readable, Writable } from "node:stream";
import type { Codec } from "./messages.ts";

// A message is one line: its head as JSON, a tab, and its payload.
const tab = 9;
const newline = 10;

/** Past either of these a batch goes at once, so that a long turn or a large value holds nothing up. */
const batchCharacters = 1 << 20;
const batchMilliseconds = 2;

export interface Sender<Message> {
  /** All that is sent in one turn of the event loop goes in one write. */
  send(message: Message): void;
  flush(): void;
}

export function createSender<Message>(pipe: Writable, codec: Codec<Message>): Sender<Message> {
  let batch = "";
  let openedAt = 0;

  function flush(): void {
    if (batch !== "" && pipe.writable) pipe.write(batch);
    batch = "";
  }

  return {
    send(message) {
      const [head, payload] = codec.split(message);
      // In JSON text a line break can only be white space.
      const line = `${JSON.stringify(head)}\t${payload.replaceAll("\n", " ")}\n`;
      const now = performance.now();
      if (batch === "") {
        openedAt = now;
        setImmediate(flush);
      }
      batch += line;
      if (batch.length > batchCharacters || now - openedAt > batchMilliseconds) flush();
    },
    flush,
  };
}

/** Reads what a sender wrote. Anything else destroys the pipe with an error. */
export function receive<Message>(pipe: Readable, codec: Codec<Message>, take: (message: Message) => void): void {
  let unfinished: Buffer[] = [];

  function parse(line: Buffer): Message | undefined {
    try {
      const split = line.indexOf(tab);
      return codec.join(JSON.parse(line.toString("utf8", 0, split)), line.toString("utf8", split + 1));
    } catch (cause) {
      pipe.destroy(new Error("something else wrote to Regraft's pipe", { cause }));
      return undefined;
    }
  }

  pipe.on("data", (chunk: Buffer) => {
    let start = 0;
    for (let end = chunk.indexOf(newline); end >= 0; end = chunk.indexOf(newline, start)) {
      const rest = chunk.subarray(start, end);
      const message = parse(unfinished.length === 0 ? rest : Buffer.concat([...unfinished, rest]));
      if (message === undefined) return;
      if (unfinished.length > 0) unfinished = [];
      start = end + 1;
      take(message);
    }
    if (start < chunk.length) unfinished.push(chunk.subarray(start));
  });
}
