import type { Controls, LoggedCall } from "../../api/runs.ts";
import type { Exchange } from "../../models/call.ts";
import type { Env } from "../platform/env.ts";
import { logFailure } from "../platform/log.ts";
import { objectsUnder, runFolder } from "./trajectories.ts";

const folderOf = (runId: string, index: number): string => `${runFolder(runId)}calls/${index}/`;

/** A trial's model requests and replies. A failure to log one never fails the trial. */
export class CallLog {
  readonly #bucket: R2Bucket;
  readonly #folder: string;
  readonly #mode: Controls["llm_log_mode"];
  readonly #onFailure: (error: unknown) => void;
  readonly #latest = new Map<string, LoggedCall>();
  readonly #writes: Promise<unknown>[] = [];

  constructor(env: Env, runId: string, index: number, mode: Controls["llm_log_mode"]) {
    this.#bucket = env.BUCKET;
    this.#folder = folderOf(runId, index);
    this.#mode = mode;
    this.#onFailure = logFailure("trial.call_not_logged", { run_id: runId, index });
  }

  add(role: string, exchange: Exchange): void {
    const call = { role, timestamp: new Date().toISOString(), ...exchange };
    if (this.#mode === "latest") this.#latest.set(role, call);
    else this.#write(`${call.timestamp}-${String(this.#writes.length).padStart(6, "0")}`, call);
  }

  async flush(): Promise<void> {
    for (const [role, call] of this.#latest) this.#write(role, call);
    this.#latest.clear();
    await Promise.all(this.#writes);
  }

  #write(name: string, call: LoggedCall): void {
    this.#writes.push(this.#bucket.put(`${this.#folder}${name}.json`, JSON.stringify(call)).catch(this.#onFailure));
  }
}

/** A trial's logged calls, as lines of JSON. */
export async function* loggedCalls(env: Env, runId: string, index: number): AsyncGenerator<string> {
  for await (const { key } of objectsUnder(env, folderOf(runId, index))) {
    const stored = await env.BUCKET.get(key);
    if (stored) yield `${await stored.text()}\n`;
  }
}
