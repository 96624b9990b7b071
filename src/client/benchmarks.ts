import type { Benchmark } from "../api/benchmarks.ts";
import type { ReleaseQuery } from "../api/domains.ts";
import { route, type Transport } from "./transport.ts";

/** `/v1/benchmarks`. */
export interface Benchmarks {
  /** A named benchmark's cells, tasks and settings. */
  get(name: string, query?: ReleaseQuery): Promise<Benchmark>;
}

/** The named benchmarks of a service. */
export function benchmarks(transport: Transport): Benchmarks {
  return { get: (name, query) => transport.json("GET", route`/v1/benchmarks/${name}`, { query }) };
}
