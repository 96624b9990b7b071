import { hasCode } from "../../client/errors.ts";
import type { Client } from "../../client/index.ts";
import { OFFICIAL_RELEASE } from "./sources.ts";

/** If `start` finds an official domain missing and `mayImport` agrees, imports the release and starts again. */
export async function importingIfMissing<T>(
  client: Client,
  start: () => Promise<T>,
  mayImport: () => boolean | Promise<boolean>,
): Promise<T> {
  try {
    return await start();
  } catch (error) {
    if (!hasCode(error, "domain_not_imported") || !(await mayImport())) throw error;
    // Imported on use, since it loads every domain.
    const { readRelease, storeRelease } = await import("./release.ts");
    await storeRelease(client, await readRelease(OFFICIAL_RELEASE.url));
    return start();
  }
}
