import { parentPort, workerData } from "node:worker_threads";
import { messageOf, RegraftError } from "../../model/errors.ts";
import { type Connection, resultCode } from "./driver.ts";
import { openReader, openWriter } from "./open.ts";
import { operations } from "./operations.ts";
import { gate, type Reply, type Request, type ThreadSetup } from "./protocol.ts";
import { migrations } from "./schema.ts";

const { file, role, state }: ThreadSetup = workerData;
let db: Connection | undefined;

parentPort?.on("message", (request: Request) => {
  if (Atomics.compareExchange(state, 0, gate.idle, gate.busy) !== gate.idle) return;
  try {
    if (request) parentPort?.postMessage(answer(request));
    else close();
  } finally {
    Atomics.store(state, 0, gate.idle);
    Atomics.notify(state, 0);
  }
});

function answer([name, ...args]: NonNullable<Request>): Reply<unknown> {
  try {
    db ??= role === "writer" ? openWriter(file, migrations) : openReader(file);
    return [null, Reflect.apply(operations[name], undefined, [db, ...args])];
  } catch (error) {
    return explain(error);
  }
}

function explain(error: unknown): Reply<never> {
  if (error instanceof RegraftError) return [error.code, error.message];
  const cause = messageOf(error);
  switch (resultCode(error)) {
    case "SQLITE_NOTADB":
    case "SQLITE_CORRUPT":
      return [
        "store_unreadable",
        `${file} is damaged, or is not a Regraft store: ${cause}\n  restore a backup, or move it away to start with an empty one`,
      ];
    case "SQLITE_FULL":
    case "SQLITE_IOERR":
      return ["unavailable", `cannot use ${file}: ${cause}\n  check that its disk works and has room`];
    case "SQLITE_CONSTRAINT":
    case "SQLITE_ERROR":
      return ["internal", `the store refused a statement: ${cause}`];
    default:
      return ["unavailable", `cannot use ${file}: ${cause}`];
  }
}

function close(): void {
  try {
    // SQLite does this itself only for the last connection, and one that was closed may not be collected yet.
    if (role === "writer") db?.exec("PRAGMA wal_checkpoint(PASSIVE)");
  } catch {
    // On a full disk the log stays, with everything in it, for the next opening.
  }
  db?.close();
  parentPort?.close();
}
