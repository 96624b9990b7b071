import { SETTINGS, type SecretHolder } from "../../api/settings/table.ts";
import { ARGUMENTS_SETTINGS, type RunSecrets } from "../../api/settings/values.ts";
import { NO_SECRETS } from "../conversations/roles.ts";
import { seal, unseal } from "../platform/encryption.ts";
import type { Env } from "../platform/env.ts";

export const UNREADABLE_KEYS = "Its keys no longer decrypt, as TAU_EDGE_SECRET has changed. Resume it with them.";

const HOLDERS = ARGUMENTS_SETTINGS.map((name) => SETTINGS[name].holder);

/** The holders that have any secret. */
export function keyedRoles(secrets: RunSecrets): SecretHolder[] {
  return HOLDERS.filter((holder) => Object.keys(secrets[holder] ?? {}).length > 0);
}

/** Null if there is nothing to keep. */
export async function sealKeys(env: Env, runId: string, secrets: RunSecrets): Promise<string | null> {
  return keyedRoles(secrets).length > 0 ? seal(env, runId, secrets) : null;
}

/** The model keys that came with a run: encrypted in its object's storage, and open only in memory. */
export class RunKeys {
  readonly #kv: SyncKvStorage;
  readonly #env: Env;
  #opened: Promise<RunSecrets | undefined> | undefined;

  constructor(kv: SyncKvStorage, env: Env) {
    this.#kv = kv;
    this.#env = env;
  }

  /** Undefined if they no longer decrypt, as after a change of the deployment's secret. */
  open(runId: string): Promise<RunSecrets | undefined> {
    if (this.#opened) return this.#opened;
    const sealed = this.#kv.get<string>("secrets");
    this.#opened = sealed
      ? unseal<RunSecrets>(this.#env, runId, sealed).catch(() => undefined)
      : Promise.resolve(NO_SECRETS);
    return this.#opened;
  }

  /** The stored keys, with these in the place of those of the same name. */
  async merged(runId: string, fresh: RunSecrets): Promise<RunSecrets> {
    const stored = (await this.open(runId)) ?? NO_SECRETS;
    return Object.fromEntries(HOLDERS.map((role) => [role, { ...stored[role], ...fresh[role] }])) as RunSecrets;
  }

  store(sealed: string | null): void {
    if (sealed) this.#kv.put("secrets", sealed);
    else this.#kv.delete("secrets");
    this.#opened = undefined;
  }
}
