import fs from "node:fs";
import { workerData } from "node:worker_threads";
import { alarmFd } from "./messages.ts";
import type { WatchdogData } from "./watchdog.ts";

const { cells, longestTurn }: WatchdogData = workerData;
/** Looks are counted and time is not, so a machine that sleeps in the middle of a turn condemns nobody. */
const looksInTurn = 10;
let lastTurn = -1n;
let looks = 0;

const timer = setInterval(() => {
  const id = Atomics.load(cells, 0);
  const turn = Atomics.load(cells, 1);
  looks = id !== 0n && turn === lastTurn ? looks + 1 : 0;
  lastTurn = turn;
  if (looks < looksInTurn) return;
  fs.writeSync(alarmFd, String(id));
  clearInterval(timer);
}, longestTurn / looksInTurn);
