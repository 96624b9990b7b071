// workerd keeps a file for each Durable Object that there ever was, and SQLite keeps the pages of deleted rows.
import { existsSync, globSync, rmSync, statSync, writeFileSync } from "node:fs";
import { basename, join } from "node:path";
import type { DatabaseSync } from "node:sqlite";
import { warn } from "../output/log.ts";

/** A database of one page has no table. */
const PAGE_BYTES = 4096;
/** Rewriting a database takes time in proportion to all of it, so a small gain is left for new rows to use. */
const FREE_SHARE = 0.1;

const requestPath = (home: string): string => join(home, "compact");

/** Has the folder compacted when next no runtime has it open. */
export function requestCompaction(home: string): void {
  writeFileSync(requestPath(home), "");
}

/** Gives back the space of what was deleted. The caller holds the folder's lock, and has no runtime going. */
export async function compactIfRequested(home: string): Promise<void> {
  if (!existsSync(requestPath(home))) return;
  rmSync(requestPath(home));
  const { DatabaseSync } = await import("node:sqlite");
  const files = globSync("{do,d1,r2}/*/*.sqlite", { cwd: join(home, "state") });
  for (const file of files.filter((name) => basename(name) !== "metadata.sqlite")) {
    const path = join(home, "state", file);
    const isBlank = (): boolean => statSync(path).size <= PAGE_BYTES && !existsSync(`${path}-wal`);
    try {
      if (!isBlank()) vacuum(new DatabaseSync(path));
      if (isBlank()) rmSync(path);
    } catch (error) {
      warn(`${path} could not be compacted: ${error}`);
    }
  }
}

/** Closing a database also folds its write-ahead log into it. */
function vacuum(database: DatabaseSync): void {
  const pages = (pragma: string): number => Number(database.prepare(`pragma ${pragma}`).get()?.[pragma]);
  try {
    if (pages("freelist_count") > pages("page_count") * FREE_SHARE) database.exec("vacuum");
  } finally {
    database.close();
  }
}
