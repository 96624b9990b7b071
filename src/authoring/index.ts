// `tau-edge/domain`: what a user's domain is written against, as docs/your-own-domain.md lists it.
export { z } from "zod";
export type { Context, Domain, Setting, Task, TaskFunction, Tool, Toolkit } from "../core/index.ts";
export { defineDomain, fileText, find, refusal, toolkit } from "../core/index.ts";
