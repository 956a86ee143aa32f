import path from "node:path";
import { openSqliteStore } from "../../../src/store/sqlite/index.ts";
import { describeStore } from "../conformance.ts";
import { scratchFolder } from "../scratch.ts";

describeStore("a SQLite file", () => openSqliteStore(path.join(scratchFolder(), "odd ?#% name.db")));
describeStore("SQLite in memory", () => openSqliteStore(":memory:"));
