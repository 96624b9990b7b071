import type { Run } from "../../api/runs.ts";
import type { Pack } from "../../packs/pack.ts";
import type { Env } from "../platform/env.ts";
import { runPack } from "../trials/stored.ts";

/** The very pack that a run was played on. An imported run may pin none, or one that is not stored here. */
export async function pinnedPack(env: Env, run: Run): Promise<Pack | undefined> {
  const pack = run.pins.pack === null ? undefined : await runPack(env, run);
  return pack?.hash === run.pins.pack ? pack : undefined;
}
