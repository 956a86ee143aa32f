import { createRequire } from "node:module";
import type Libsql from "libsql";
import { escapeText, unescapeText } from "./text.ts";

/** No booleans: the driver aborts the process on one. */
export type Cell = string | number | Uint8Array | null;

/** One connection. Statements are prepared on first use and kept, and any string survives a round trip. */
export interface Connection {
  /** Runs a script with no parameters. */
  exec(sql: string): void;
  /** Returns how many rows changed. */
  run(sql: string, cells?: readonly Cell[]): number;
  all<Row extends Cell[]>(sql: string, cells?: readonly Cell[]): Row[];
  /** Runs `head VALUES (…), (…)` over `cells`, of which each row has `width`. */
  insert(head: string, width: number, cells: readonly Cell[]): void;
  /** One transaction that may write, and at most one fsync. */
  write<T>(work: () => T): T;
  /** One transaction, so that several reads see the same commit. */
  read<T>(work: () => T): T;
  /** The file itself stays open until the statements are collected or the thread ends. */
  close(): void;
}

/** Rows in one INSERT, largest first. A few fixed sizes keep the prepared statements few. */
const insertSizes = [64, 16, 4, 1];

/** The native library is loaded on first use, which keeps it off the path of commands that only talk to a daemon. */
function openDatabase(location: string, timeout: number): Libsql.Database {
  const Database: typeof Libsql = createRequire(import.meta.url)("libsql");
  return new Database(location, { timeout });
}

/** `location` is an absolute path, a `file:` URI or ":memory:". */
export function connect(location: string): Connection {
  const database = openDatabase(location, 5000);
  const statements = new Map<string, Libsql.Statement>();
  const inserts = new Map<string, string[]>();

  function prepared(sql: string): Libsql.Statement {
    let statement = statements.get(sql);
    if (!statement) {
      statement = database.prepare(sql);
      if (statement.reader) statement.raw();
      statements.set(sql, statement);
    }
    return statement;
  }

  // Parameters are always one array: the driver takes a lone Buffer for named parameters, and aborts.
  const run: Connection["run"] = (sql, cells = []) => prepared(sql).run(cells.map(toStored)).changes;

  // Not the driver's `transaction()`: SQLite rolls back by itself on a full disk, and a second ROLLBACK hides why.
  function transact<T>(begin: string, work: () => T): T {
    run(begin);
    try {
      const result = work();
      run("COMMIT");
      return result;
    } catch (error) {
      if (database.inTransaction) database.exec("ROLLBACK");
      throw error;
    }
  }

  return {
    run,
    exec: (sql) => void database.exec(sql),
    all<Row extends Cell[]>(sql: string, cells: readonly Cell[] = []): Row[] {
      const rows = prepared(sql).all(cells.map(toStored));
      // oxlint-disable-next-line typescript/no-unsafe-type-assertion -- STRICT tables and the query fix a row's shape
      return (rows as unknown[][]).map((row) => row.map(fromStored) as Row);
    },
    insert(head, width, cells) {
      let texts = inserts.get(head);
      if (!texts) {
        const row = `(${Array(width).fill("?").join()})`;
        texts = insertSizes.map((size) => `${head} VALUES ${Array(size).fill(row).join()}`);
        inserts.set(head, texts);
      }
      let done = 0;
      for (const [index, sql] of texts.entries()) {
        const step = (insertSizes[index] ?? 1) * width;
        for (; done + step <= cells.length; done += step) run(sql, cells.slice(done, done + step));
      }
    },
    write: (work) => transact("BEGIN IMMEDIATE", work),
    read: (work) => transact("BEGIN", work),
    close() {
      statements.clear();
      database.close();
    },
  };
}

function toStored(cell: Cell): Cell {
  return typeof cell === "string" ? escapeText(cell) : cell;
}

function fromStored(cell: unknown): unknown {
  if (typeof cell === "string") return unescapeText(cell);
  return cell instanceof ArrayBuffer ? new Uint8Array(cell) : cell;
}

/** The primary result code of a driver's error, such as "SQLITE_IOERR" for "SQLITE_IOERR_WRITE". */
export function resultCode(error: unknown): string | undefined {
  const code = error instanceof Error && "code" in error ? String(error.code) : "";
  return /^SQLITE_[A-Z]+/.exec(code)?.[0];
}

/**
 * Takes SQLite's write lock on an empty file, and returns what releases it. Undefined if another connection has it, in
 * any process. IMMEDIATE has exactly one winner, whereas two simultaneous EXCLUSIVEs can each make the other fail.
 */
export function tryLockFile(file: string): (() => void) | undefined {
  const database = openDatabase(file, 0);
  try {
    database.exec("PRAGMA journal_mode = MEMORY; BEGIN IMMEDIATE");
  } catch (error) {
    database.close();
    if (resultCode(error) === "SQLITE_BUSY") return undefined;
    throw error;
  }
  return () => {
    database.exec("ROLLBACK");
    database.close();
  };
}
