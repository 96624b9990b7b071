import type {
  BackupManifest,
  ObjectList,
  RestoreCheck,
  Restored,
  Retention,
  RowPage,
  Rows,
  RunSnapshot,
  Snapshot,
  StoredObject,
} from "../api/backup.ts";
import type { DoctorReport, DoctorRequest, Session, SignInLink } from "../api/service.ts";
import { type PageQuery, route, type Transport } from "./transport.ts";

/** The service as a whole. */
export interface Service {
  health(): Promise<{ status: "ok"; version: string }>;
  /** Has unfinished runs start their lost trials again now. Resolves with their ids. */
  wake(): Promise<{ runs: string[] }>;
  /** Tries each model with one small call, which is paid for. */
  doctor(request?: DoctorRequest): Promise<DoctorReport>;
}

/** The routes that belong to no resource. */
export function service(transport: Transport): Service {
  return {
    health: () => transport.json("GET", "/health"),
    wake: () => transport.json("POST", "/v1/wake"),
    doctor: (json = {}) => transport.json("POST", "/v1/doctor", { json }),
  };
}

/** `/v1/session`: a browser's cookie, which stands for a key. */
export interface Sessions {
  signIn(key: string): Promise<Session>;
  /** A short-lived token that signs a browser in with this client's key. */
  link(): Promise<SignInLink>;
  redeem(token: string): Promise<Session>;
  signOut(): Promise<void>;
}

export function sessions(transport: Transport): Sessions {
  return {
    signIn: (key) => transport.json("POST", "/v1/session", { headers: { authorization: `Bearer ${key}` } }),
    link: () => transport.json("POST", "/v1/session/links"),
    redeem: (token) => transport.json("POST", "/v1/session/redeem", { json: { token } }),
    async signOut() {
      await transport.send("POST", "/v1/session/end");
    },
  };
}

/** What a service does by itself as time passes. */
export interface Upkeep {
  retention(): Promise<Retention>;
  /** Runs that have been over for longer are deleted from the next minute on. */
  setRetention(retention: Retention): Promise<Retention>;
  /** Does now what the cron trigger does each minute. For the administrator. */
  tick(): Promise<void>;
}

export function upkeep(transport: Transport): Upkeep {
  return {
    retention: () => transport.json("GET", "/v1/retention"),
    setRetention: (json) => transport.json("PUT", "/v1/retention", { json }),
    async tick() {
      await transport.send("POST", "/v1/tick");
    },
  };
}

/** `/v1/backup` and `/v1/restore`, for the administrator. Nothing that a deployment already has is replaced. */
export interface Backups {
  manifest(): Promise<BackupManifest>;
  rows(table: string, cursor?: string): Promise<RowPage>;
  objects(query?: PageQuery): Promise<ObjectList>;
  object(key: string): Promise<ReadableStream<Uint8Array>>;
  run(id: string): Promise<RunSnapshot>;
  trial(runId: string, index: number): Promise<Snapshot>;
  /** Rejects if the backup is of a later version than the deployment. */
  check(manifest: BackupManifest): Promise<RestoreCheck>;
  addRows(table: string, rows: Rows): Promise<Restored>;
  addObject(object: StoredObject, bytes: Uint8Array<ArrayBuffer>): Promise<Restored>;
  /** Once the run's rows and results are there. */
  addRun(id: string, snapshot: Snapshot): Promise<Restored>;
  /** After `addRun`. */
  addTrial(runId: string, index: number, snapshot: Snapshot): Promise<Restored>;
}

export function backups(transport: Transport): Backups {
  return {
    manifest: () => transport.json("GET", "/v1/backup"),
    rows: (table, cursor) => transport.json("GET", route`/v1/backup/tables/${table}`, { query: { cursor } }),
    objects: (query) => transport.json("GET", "/v1/backup/objects", { query }),
    object: (key) => transport.stream("/v1/backup/object", { query: { key } }),
    run: (id) => transport.json("GET", route`/v1/backup/runs/${id}`),
    trial: (id, index) => transport.json("GET", route`/v1/backup/runs/${id}/simulations/${index}`),
    check: (json) => transport.json("POST", "/v1/restore/check", { json }),
    addRows: (table, json) => transport.json("POST", route`/v1/restore/tables/${table}`, { json }),
    addObject: (query, body) => transport.json("PUT", "/v1/restore/object", { query, body }),
    addRun: (id, json) => transport.json("PUT", route`/v1/restore/runs/${id}`, { json }),
    addTrial: (id, index, json) => transport.json("PUT", route`/v1/restore/runs/${id}/simulations/${index}`, { json }),
  };
}
