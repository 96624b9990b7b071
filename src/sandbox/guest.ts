import {
  type Context,
  type Domain,
  type Files,
  mutates,
  type Setting,
  type TaskFunction,
  type Tool,
} from "../core/domain.ts";
import type { State } from "../core/environment.ts";
import type { Task } from "../core/tasks.ts";
import { ArgumentError, bindArguments, replyText } from "../core/tool-call.ts";
import { toolSpec } from "../core/tool-spec.ts";
import { changesBetween } from "../core/values/diff.ts";
import { draft, freeze } from "../core/values/layer.ts";
import { build, ShapeError } from "../core/values/model.ts";
import { parseJson } from "../core/values/parse.ts";
import { dumps } from "../core/values/python.ts";
import type { Fields, Value } from "../core/values/value.ts";
import { Refusal, Wording } from "../core/wording.ts";
import { changed, deltaBetween, withDelta } from "./delta.ts";
import { takeImpurity, watchGlobals } from "./impurity.ts";
import type { Base } from "./program.ts";
import type { Brief, Called, CallRequest, Fitted, Outline, Request } from "./protocol.ts";

// The other side of `host.ts`. It is bundled with a domain's code, and runs in the sandbox.

const wording = new Wording();
const BUILT_IN_ONLY = ["official", "toolsFor", "retrieval", "findings"] as const;

export function settingOf(files: Files, task: Task | null, solo: boolean): Setting {
  return { task, solo, variant: {}, retrieval: null, files, wording };
}

function functionOutline({ name, parameters }: TaskFunction): Outline["functions"][number] {
  if (!parameters || "_zod" in parameters)
    throw new TypeError(`the parameters of ${name} must be a plain object of schemas, such as { id: z.string() }`);
  return { name, parameters: Object.keys(parameters) };
}

function toolOutline(tool: Tool): Outline["tools"][number] {
  const { description, kind, mutates = null, hidden = null } = tool;
  const named = functionOutline(tool);
  return { ...named, description, kind, mutates, hidden, schema: toolSpec(tool, wording).function.parameters };
}

function outlineOf(domain: Domain | undefined): Outline {
  if (!domain?.database || !domain.tools) throw new TypeError('it must end with "export default defineDomain({…})"');
  const unsupported = BUILT_IN_ONLY.find((field) => domain[field]);
  if (unsupported) throw new TypeError(`a pushed domain cannot have "${unsupported}"`);
  const { name, about, files, tasks = null, taskSets = null, userDatabase = null } = domain;
  return {
    format: 1,
    name,
    about,
    files,
    tasks,
    taskSets,
    database: domain.database.file,
    userDatabase: userDatabase && userDatabase !== "shared" ? { file: userDatabase.file } : userDatabase,
    solo: domain.solo !== false,
    sync: Boolean(domain.sync),
    tools: domain.tools.map(toolOutline),
    userTools: domain.userTools?.map(toolOutline) ?? null,
    functions: (domain.functions ?? []).map(functionOutline),
    userFunctions: (domain.userFunctions ?? []).map(functionOutline),
  };
}

export function briefOf(domain: Domain, files: Files, tasks: Task[]): Brief {
  const policy = (solo: boolean) => domain.policy(settingOf(files, null, solo));
  return {
    policy: policy(false),
    soloPolicy: policy(domain.solo !== false),
    facets: Object.fromEntries(tasks.flatMap((task) => (domain.facets ? [[task.id, domain.facets(task)]] : []))),
  };
}

watchGlobals();

/** Any other error is a bug in the domain's code, which must not count against the agent. */
function refused(error: unknown): Called["outcome"] {
  if (error instanceof Refusal || error instanceof ArgumentError || error instanceof ShapeError)
    return { refused: error.message };
  if (error instanceof TypeError && /read only property|not extensible|trap returned falsish/.test(error.message))
    error.message += `. Only a tool of kind "write" may change state`;
  throw error;
}

async function call(domain: Domain, base: Base, { target, caller, ...request }: CallRequest): Promise<Called> {
  const listed: TaskFunction[] = (target && domain[target.listing]) ?? [];
  const callee = listed.find(({ name }) => name === target?.name) as Tool | undefined;
  const before = withDelta({ agent: base.agentDb, user: base.userDb, memory: freeze({}) }, request.state);
  const state = callee && caller === "model" && !mutates(callee) ? before : (draft(before) as State);
  const setting = settingOf(base.files, request.task as Task | null, request.solo);
  const { agent: db, user, memory } = state;
  const userDb = user ?? (domain.userDatabase ? db : null);
  const sent = request.sent as Fields;
  const context: Context = { db, userDb, memory, sent, caller, say: setting.wording.say, setting };

  async function run(): Promise<Called["outcome"]> {
    if (!callee) return { result: ((await domain.sync?.(context)) ?? null) as null };
    const result = await callee.run(bindArguments(callee, sent, domain.arguments), context);
    return { result: caller === "model" ? replyText(callee, result, domain.arguments) : (result as Value) };
  }
  takeImpurity();
  const outcome = await run().catch(refused);
  return { outcome, changes: deltaBetween(before, state), impurity: takeImpurity() };
}

function fit(domain: Domain, base: Base, { side, changes }: Extract<Request, { op: "fit" }>): Fitted {
  const own = side === "user" && typeof domain.userDatabase === "object" ? domain.userDatabase : domain.database;
  const start = (side === "user" ? base.userDb : base.agentDb) ?? freeze({});
  try {
    return { changes: changesBetween(start, build(own.schema, changed(start, changes)) as Value) };
  } catch (error) {
    if (error instanceof ShapeError) return { path: error.path, problem: error.problem };
    throw error;
  }
}

/** Answers the requests of `protocol.ts`, which come and go as JSON text. */
export function serve(domain: Domain, baseText: string): (request: string) => Promise<string> {
  const base = freeze(parseJson(baseText)) as unknown as Base;
  return async (text) => {
    const request = parseJson(text) as unknown as Request;
    switch (request.op) {
      case "outline":
        return dumps(outlineOf(domain));
      case "brief":
        return dumps(briefOf(domain, request.files as Files, request.tasks as Task[]));
      case "fit":
        return dumps(fit(domain, base, request));
      case "call":
        return dumps(await call(domain, base, request));
    }
  };
}
