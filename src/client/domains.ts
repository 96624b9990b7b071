import type {
  CheckReport,
  DomainDetail,
  DomainList,
  Manifest,
  PackReceipt,
  PackUpload,
  PartName,
  ReleaseQuery,
  RetrievalQuery,
  TaskList,
  TaskQuery,
} from "../api/domains.ts";
import type { Task } from "../core/tasks.ts";
import { type PageQuery, route, type Transport } from "./transport.ts";

/** `/v1/domains`. */
export interface Domains {
  /** A page of the domains, imported or not. */
  list(query?: PageQuery): Promise<DomainList>;
  get(name: string, query?: RetrievalQuery & ReleaseQuery): Promise<DomainDetail>;
  tasks(name: string, query?: TaskQuery): Promise<TaskList>;
  task(name: string, taskId: string, query?: ReleaseQuery): Promise<Task>;
  /** Plays a page of tasks without a model, and reports what is amiss. */
  check(name: string, query?: TaskQuery & RetrievalQuery): Promise<CheckReport>;
  /** Deletes a pushed domain that has no runs. */
  delete(name: string): Promise<void>;
}

export function domains(transport: Transport): Domains {
  return {
    list: (query) => transport.json("GET", "/v1/domains", { query }),
    get: (name, query) => transport.json("GET", route`/v1/domains/${name}`, { query }),
    tasks: (name, query) => transport.json("GET", route`/v1/domains/${name}/tasks`, { query }),
    task: (name, taskId, query) => transport.json("GET", route`/v1/domains/${name}/tasks/${taskId}`, { query }),
    check: (name, query) => transport.json("GET", route`/v1/domains/${name}/check`, { query }),
    delete: async (name) => void (await transport.send("DELETE", route`/v1/domains/${name}`)),
  };
}

/** `/v1/packs` and `/v1/blobs`. */
export interface Packs {
  /** Stores a pack's parts, given by their SHA-256, and then makes it the one that its domain's new runs use. */
  upload(pack: PackUpload & { blobs: ReadonlyMap<string, Uint8Array<ArrayBuffer>> }): Promise<PackReceipt>;
  /** The manifest of a domain's present pack. */
  manifest(domain: string): Promise<Manifest>;
  /** One part of that pack, as it is stored. */
  part(domain: string, name: PartName): Promise<string>;
}

export function packs(transport: Transport): Packs {
  return {
    async upload({ manifest, blobs }) {
      const headers = { "content-type": "application/octet-stream" };
      await Promise.all(
        Array.from(blobs, ([sha256, body]) => transport.send("PUT", route`/v1/blobs/${sha256}`, { body, headers })),
      );
      return transport.json("POST", "/v1/packs", { json: { manifest } });
    },
    manifest: (domain) => transport.json("GET", route`/v1/domains/${domain}/pack`),
    part: async (domain, name) => (await transport.send("GET", route`/v1/domains/${domain}/pack/${name}`)).text(),
  };
}
