import type { Env } from "../platform/env.ts";

/** A table as the database has it, whichever part of the service made it. */
export interface Table {
  name: string;
  columns: string[];
  /** The column in which the database numbers the rows, if it does. */
  counter: string | undefined;
}

/** SQLite's, D1's and wrangler's own tables. */
const NOT_OURS = /^(sqlite_|_cf_|d1_)/;

export const quoted = (name: string): string => `"${name.replaceAll('"', '""')}"`;

export async function allTables(env: Env): Promise<Table[]> {
  const query = env.DB.prepare("select name, sql from sqlite_master where type = 'table' order by name");
  const tables = (await query.all<{ name: string; sql: string }>()).results.filter(({ name }) => !NOT_OURS.test(name));
  const described = await env.DB.batch<{ name: string; pk: number }>(
    tables.map(({ name }) => env.DB.prepare(`pragma table_info(${quoted(name)})`)),
  );
  return tables.map(({ name, sql }, place) => {
    const columns = described[place]?.results ?? [];
    const counter = /\bautoincrement\b/i.test(sql) ? columns.find(({ pk }) => pk > 0)?.name : undefined;
    return { name, columns: columns.map((column) => column.name), counter };
  });
}
