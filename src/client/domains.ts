import type {
  CheckReport,
  DomainDetail,
  DomainList,
  ReleaseQuery,
  RetrievalQuery,
  TaskList,
  TaskQuery,
} from "../api/domains.ts";
import type { Task } from "../core/tasks.ts";
import { route, type Transport } from "./transport.ts";

/** `/v1/domains`. */
export interface Domains {
  /** A page of the domains, imported or not. */
  list(query?: { limit?: number; cursor?: string }): Promise<DomainList>;
  get(name: string, query?: RetrievalQuery & ReleaseQuery): Promise<DomainDetail>;
  tasks(name: string, query?: TaskQuery): Promise<TaskList>;
  task(name: string, taskId: string, query?: ReleaseQuery): Promise<Task>;
  /** Plays a page of tasks without a model, and reports what is amiss. */
  check(name: string, query?: TaskQuery & RetrievalQuery): Promise<CheckReport>;
  /** Deletes a pushed domain that has no runs. */
  delete(name: string): Promise<void>;
}

/** The domains of a service. */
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
