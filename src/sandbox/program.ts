import { type AnyNode, parse } from "acorn";
import { full } from "acorn-walk";
import { LIMITS } from "../api/limits.ts";
import type { World } from "../core/domain.ts";
import { dumps } from "../core/values/python.ts";

const STEP = "$$step";

/** The module that counts steps. Once they are spent every step throws, so catching the error gains nothing. */
export const STEP_COUNTER_MODULE = `
let left = 5e6, spent;
export function refill(steps) { left = steps; spent = undefined; }
export function overrun() { return spent; }
export function step() {
  if (--left < 0) throw (spent ??= new RangeError("it ran out of steps, as an endless loop does"));
}`;

export interface Instrumented {
  code: string;
  /** Maps an offset in `code` to the offset in the source before instrumentation. */
  originalOffset(offset: number): number;
}

function counters(node: AnyNode): [number, string][] {
  switch (node.type) {
    case "ImportDeclaration":
    case "ImportExpression":
    case "ExportAllDeclaration":
    case "ExportNamedDeclaration":
      if (node.source) throw new SyntaxError("it imports a module that is not in its bundle");
      return [];
    case "ForStatement":
    case "ForInStatement":
    case "ForOfStatement":
    case "WhileStatement":
    case "DoWhileStatement":
      return [
        [node.body.start, `{${STEP}();`],
        [node.body.end, "}"],
      ];
    case "FunctionDeclaration":
    case "FunctionExpression":
    case "ArrowFunctionExpression":
      if (node.body.type === "BlockStatement") return [[node.body.start + 1, `${STEP}();`]];
      return [
        [node.body.start, `(${STEP}(),`],
        [node.body.end, ")"],
      ];
    default:
      return [];
  }
}

/**
 * Inserts a step counter into each loop iteration and each function call. The Worker Loader's CPU limit is ignored
 * locally, where one thread serves everything, and a count also stops code at the same place on every machine.
 */
export function instrument(source: string): Instrumented {
  const tree = parse(source, {
    ecmaVersion: "latest",
    sourceType: "module",
    onToken(token) {
      if (token.type.label === "name" && "value" in token && token.value === STEP)
        throw new SyntaxError(`it uses the reserved name ${STEP}`);
    },
  });
  const insertions: [number, string][] = [];
  // Inner nodes are visited first and the sort is stable, so brackets that end at one place close in order.
  full(tree, (node) => insertions.push(...counters(node as AnyNode)));
  insertions.sort(([a], [b]) => a - b);
  const pieces = insertions.map(([at, text], index) => source.slice(insertions[index - 1]?.[0] ?? 0, at) + text);
  const rest = source.slice(insertions.at(-1)?.[0]);
  return {
    code: `${pieces.join("")}${rest}\nimport { step as ${STEP} } from "steps.js";`,
    originalOffset(offset) {
      let added = 0;
      for (const [at, text] of insertions) {
        if (offset < at + added + text.length) return Math.min(at, offset - added);
        added += text.length;
      }
      return offset - added;
    },
  };
}

/** The data that a sandbox is given once, and keeps for all its requests. */
export type Base = Pick<World, "agentDb" | "userDb" | "files">;

export const NO_BASE: Base = { agentDb: Object.freeze({}), userDb: null, files: {} };

/** What the Worker Loader is asked to run. */
export interface Program {
  compatibilityDate: string;
  compatibilityFlags: string[];
  mainModule: string;
  modules: Record<string, { js: string } | { text: string }>;
  globalOutbound: null;
  env: Record<string, never>;
  limits: { cpuMs: number };
}

// The only code in the sandbox that is neither counted nor the author's. Steps grow with the data, which a tool may scan.
const MAIN_MODULE = `
import { overrun, refill } from "steps.js";
import base from "base.txt";
import serve from "domain.js";
let answer;
export default {
  async fetch(request) {
    const text = await request.text();
    const steps = ${LIMITS.sandboxSteps} + ${LIMITS.sandboxStepsPerByte} * (base.length + text.length);
    try {
      refill(steps);
      answer ??= serve(base);
      refill(steps);
      const reply = await answer(text);
      if (overrun()) throw overrun();
      // A database that is fitted to its schema comes back whole.
      if (reply.length > text.length + ${LIMITS.domainDataBytes}) throw new RangeError("its result and changes are too large");
      return new Response(reply);
    } catch (thrown) {
      const error = overrun() ?? thrown;
      return Response.json({ crash: String(error?.message ?? error).slice(0, 1000), stack: String(error?.stack ?? "") });
    }
  },
};`;

/** Wraps a domain's instrumented code, with no network, no bindings, and no way to evaluate uninstrumented code. */
export function programOf(code: string, { agentDb, userDb, files }: Base): Program {
  return {
    compatibilityDate: "2026-12-01",
    compatibilityFlags: ["disallow_eval_during_startup", "no_nodejs_compat", "no_nodejs_compat_v2"],
    mainModule: "main.js",
    modules: {
      "main.js": { js: MAIN_MODULE },
      "steps.js": { js: STEP_COUNTER_MODULE },
      "domain.js": { js: code },
      "base.txt": { text: dumps({ agentDb, userDb, files }) },
    },
    globalOutbound: null,
    env: {},
    limits: { cpuMs: LIMITS.sandboxSeconds * 1000 },
  };
}
