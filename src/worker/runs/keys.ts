import type { OwnAgentSecrets } from "../../api/agents.ts";
import type { CommunicateJudge } from "../../api/languages.ts";
import type { ModelArgs } from "../../api/runs.ts";
import { splitSecrets } from "../../core/secrets.ts";
import { ownAgentSecrets } from "../agents/settings.ts";
import { NO_SECRETS, type RunSecrets } from "../conversations/roles.ts";
import type { Env } from "../platform/env.ts";
import { seal, unseal } from "../platform/secrets.ts";

/** Who may bring keys to a run, and the field of a request that holds them. */
export const KEY_FIELDS = {
  agent: "agent_llm_args",
  user: "user_llm_args",
  judge: "judge_llm_args",
  retrieval: "retrieval_config_kwargs",
} as const;
type FlatHolder = keyof typeof KEY_FIELDS;
/** The semantic judge has its keys in `communicate_judge.model_args`. */
export type KeyHolder = FlatHolder | "communicate";

const FLAT_HOLDERS = Object.keys(KEY_FIELDS) as FlatHolder[];
const HOLDERS: KeyHolder[] = [...FLAT_HOLDERS, "communicate"];

type KeyFields = { [Field in (typeof KEY_FIELDS)[FlatHolder]]?: ModelArgs | null } & {
  communicate_judge?: CommunicateJudge | null;
} & OwnAgentSecrets;

/** A request's arguments without their keys, by field, and the keys, by holder. */
export function partKeys(request: KeyFields): { open: Record<string, ModelArgs>; secrets: RunSecrets } {
  const communicate = splitSecrets(request.communicate_judge?.model_args ?? {}).secret;
  const parts = FLAT_HOLDERS.map((holder) => ({ holder, ...splitSecrets(request[KEY_FIELDS[holder]] ?? {}) }));
  const given = parts.filter(({ holder, open }) => holder !== "retrieval" || Object.keys(open).length > 0);
  const secrets = Object.fromEntries(parts.map(({ holder, secret }) => [holder, secret])) as RunSecrets;
  return {
    open: Object.fromEntries(given.map(({ holder, open }) => [KEY_FIELDS[holder], open])),
    secrets: { ...secrets, communicate, agent: { ...secrets.agent, ...ownAgentSecrets(request) } },
  };
}

export function keyedRoles(secrets: RunSecrets): KeyHolder[] {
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
