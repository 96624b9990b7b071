// Node has no call that locks a file, and a library cannot be used: this lock guards the installing of libraries.
import { mkdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname } from "node:path";
import { setTimeout } from "node:timers/promises";

// No install or build takes this long, so an older lock names a process id that has been given out again.
const LONGEST_HOLD_MS = 15 * 60_000;

/** Runs `task` while no other process holds the lock file at `path`. */
export async function withLock(path, task) {
  mkdirSync(dirname(path), { recursive: true });
  while (!tryLock(path)) await setTimeout(50);
  try {
    return await task();
  } finally {
    rmSync(path, { force: true });
  }
}

function tryLock(path) {
  try {
    writeFileSync(path, String(process.pid), { flag: "wx" });
    return true;
  } catch (error) {
    if (error.code !== "EEXIST") throw error;
    if (isAbandoned(path)) rmSync(path, { force: true });
    return false;
  }
}

function isAbandoned(path) {
  try {
    const holder = Number(readFileSync(path, "utf8"));
    if (holder) process.kill(holder, 0);
    return Date.now() - statSync(path).mtimeMs > LONGEST_HOLD_MS;
  } catch (error) {
    return error.code === "ESRCH";
  }
}
