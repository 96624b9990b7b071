import type { RelayObject } from "./agents/relay-object.ts";
import type { SpeechLimiterObject } from "./calls/limiter-object.ts";
import type { EnvironmentObject } from "./environments/environment-object.ts";
import type { EpisodeObject } from "./episodes/episode-object.ts";
import type { RegradeObject } from "./files/regrade-object.ts";
import type { EmbedderObject } from "./retrieval/embedder-object.ts";
import type { RunObject } from "./runs/run-object.ts";
import type { SimulationObject } from "./simulations/simulation-object.ts";
import type { JobObject } from "./suites/job-object.ts";
import type { Tenancy } from "./tenants/tenancy.ts";
import type { OutboxObject } from "./webhooks/outbox-object.ts";

/** A queue message: start these trials of this run. */
export interface Starts {
  run: string;
  trials: number[];
}

export interface Env {
  DB: D1Database;
  BUCKET: R2Bucket;
  STARTS: Queue<Starts>;
  RUNS: DurableObjectNamespace<RunObject>;
  SIMULATIONS: DurableObjectNamespace<SimulationObject>;
  REGRADES: DurableObjectNamespace<RegradeObject>;
  EMBEDDERS: DurableObjectNamespace<EmbedderObject>;
  RELAYS: DurableObjectNamespace<RelayObject>;
  ENVIRONMENTS: DurableObjectNamespace<EnvironmentObject>;
  EPISODES: DurableObjectNamespace<EpisodeObject>;
  JOBS: DurableObjectNamespace<JobObject>;
  OUTBOXES: DurableObjectNamespace<OutboxObject>;
  SPEECH_LIMITERS: DurableObjectNamespace<SpeechLimiterObject>;
  /** Runs the code of pushed domains. */
  LOADER: WorkerLoader;
  /** The administrator's key. */
  TAU_EDGE_API_KEY?: string;
  /** Encrypts stored model keys. */
  TAU_EDGE_SECRET?: string;
  /** Where others reach the deployment, if that is not where its own requests arrive. */
  TAU_EDGE_PUBLIC_URL?: string;
  /** Set for a local command that only reads, so that opening a data folder never spends tokens. */
  TAU_EDGE_READ_ONLY?: string;
  /** Set when the service runs on the user's own machine. */
  TAU_EDGE_LOCAL?: string;
  /** How many trials that machine can have open at once, over all runs. */
  TAU_EDGE_CAPACITY?: string;
  /** No binding, but set by `actingFor`: whose rows, keys and rules apply. Absent for the administrator. */
  tenant?: Tenancy | undefined;
}

/** A name for an object or a key that no other tenant can arrive at. The administrator's is the id itself. */
export function ownedName(env: Env, id: string): string {
  return env.tenant ? `tenant:${env.tenant.name}/${id}` : id;
}

export function environmentObject(env: Env, id: string): DurableObjectStub<EnvironmentObject> {
  return env.ENVIRONMENTS.getByName(ownedName(env, id));
}

export function episodeObject(env: Env, id: string): DurableObjectStub<EpisodeObject> {
  return env.EPISODES.getByName(ownedName(env, id));
}

export function runObject(env: Env, runId: string): DurableObjectStub<RunObject> {
  return env.RUNS.getByName(runId);
}

export function simulationObject(env: Env, runId: string, index: number): DurableObjectStub<SimulationObject> {
  return env.SIMULATIONS.getByName(`${runId}/${index}`);
}

export function jobObject(env: Env, jobId: string): DurableObjectStub<JobObject> {
  return env.JOBS.getByName(jobId);
}

export function outboxObject(env: Env, tenant: string): DurableObjectStub<OutboxObject> {
  return env.OUTBOXES.getByName(tenant);
}
