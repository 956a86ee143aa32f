#!/usr/bin/env node
import { createIo } from "./io.ts";
import { runProgram } from "./program/index.ts";

const io = createIo(process);
const status = await runProgram(process.argv.slice(2), io);
await io.flush();
process.exit(status);
