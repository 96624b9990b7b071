import { OpenAPIHono, type RouteConfig } from "@hono/zod-openapi";
import type { z } from "zod";
import { ProblemDocument } from "../../api/service.ts";
import type { Access, Identity } from "../../api/tenants.ts";
import { suggestion } from "../../core/suggest.ts";
import type { Env } from "../platform/env.ts";
import { invalid, type Problem } from "../platform/problem.ts";

export interface Api {
  Bindings: Env;
  Variables: {
    /** Set on every route that needs a key. */
    caller: Identity;
    /** What the audit log records about a change, beyond its route. */
    audited?: { tenant?: string; detail: string };
  };
}

export type Router = OpenAPIHono<Api>;

interface JsonContent<Schema> {
  content: { "application/json": { schema: Schema } };
}

function problemFor(error: z.ZodError): Problem {
  const issue = error.issues.find(({ code }) => code === "unrecognized_keys") ?? error.issues[0];
  const field = issue?.path.join(".") ?? "";
  if (issue?.code === "unrecognized_keys") {
    const name = [...issue.path, issue.keys[0]].join(".");
    return invalid(name, `There is no field "${name}". The fields are listed at /openapi.json.`);
  }
  if (issue?.code === "invalid_value" && typeof issue.input === "string") {
    return invalid(field, `${field} cannot be "${issue.input}". ${suggestion(issue.input, issue.values.map(String))}`);
  }
  return invalid(field, `${field || "The body"}: ${issue?.message}`);
}

/** A group of routes whose invalid input is answered with a problem that names the field. */
export function router(): Router {
  return new OpenAPIHono<Api>({
    defaultHook(result) {
      if (!result.success) throw problemFor(result.error);
    },
  });
}

/**
 * Declares a route. `access` becomes its `security`, which is both documented and enforced; a public route needs no
 * key. Any route may answer with a problem.
 */
export function route<Path extends string, Own extends Omit<RouteConfig, "method" | "path" | "security">>(
  method: RouteConfig["method"],
  path: Path,
  access: Access | "public",
  own: Own,
): Own & { method: RouteConfig["method"]; path: Path } {
  const security = access === "public" ? [] : [{ key: [access] }];
  return { method, path, ...own, security, responses: { ...own.responses, "4XX": PROBLEM } };
}

export function body<Schema extends z.ZodType>(schema: Schema): JsonContent<Schema> & { required: true } {
  return { required: true, content: { "application/json": { schema } } };
}

export function json<Schema extends z.ZodType>(
  description: string,
  schema: Schema,
): JsonContent<Schema> & { description: string } {
  return { description, content: { "application/json": { schema } } };
}

/** Documents a response that is sent as raw text or a stream, and so is not type-checked against its schema. */
export function rawResponse(
  description: string,
  schema: z.ZodType,
  type = "application/json",
): { description: string } {
  const response = { description, content: { [type]: { schema } } };
  return response;
}

export function jsonText(text: string | ReadableStream<Uint8Array>): Response {
  return new Response(text, { headers: { "content-type": "application/json" } });
}

const PROBLEM = rawResponse(
  "A problem document that names the cause and the remedy",
  ProblemDocument,
  "application/problem+json",
);
