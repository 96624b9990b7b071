import { z } from "zod";
import { LIMITS } from "../api/limits.ts";
import { checkTask } from "../core/check.ts";
import { DomainFault, type World } from "../core/domain.ts";
import { Environment } from "../core/environment.ts";
import { actionCall } from "../core/grading/checks.ts";
import { FieldsSchema, Side } from "../core/messages.ts";
import { chance } from "../core/random.ts";
import { Action, Assertion, FunctionCall, referenceActions, Task } from "../core/tasks.ts";
import { type Diagnostic, errorAt, FolderError, warningAt } from "./diagnostics.ts";
import { conformed, inside, type Located } from "./document.ts";

const optional = { env_type: Side.default("assistant"), arguments: FieldsSchema.default({}) };
const SetUp = z.array(FunctionCall.extend(optional).strict());
const Assertions = z.array(Assertion.extend(optional).strict());
const Fix = z.array(Action.omit({ action_id: true }).extend({ arguments: optional.arguments }).strict()).min(1);
const Name = z.string().regex(/^[\p{L}\p{N}_-]+$/u, "a name has letters, digits, _ or -");

const Fault = z.strictObject({
  name: Name,
  description: z.string().optional(),
  set_up: SetUp.min(1),
  /** Null if neither the agent nor the user can fix the fault. */
  fix: Fix.nullable(),
  assertions: Assertions.default([]),
});
type Fault = z.infer<typeof Fault>;

const Issue = z.strictObject({
  name: Name,
  instructions: Task.shape.user_scenario.shape.instructions,
  ticket: Task.shape.ticket,
  personas: z.record(Name, z.string().nullable()).default({}),
  set_up: SetUp.default([]),
  solved: Assertions.min(1),
  hand_over: Fix.optional(),
  /** A task takes at most one fault of each group. */
  groups: z.array(z.array(Fault).min(1)).min(1),
});
type Issue = z.infer<typeof Issue>;

export interface ComposeOptions {
  maxFaults?: number;
  /** A seeded sample of this many from each issue. */
  limit?: number;
  seed?: number;
  onProgress?(done: number, total: number): void;
}

export interface Composition {
  tasks: Task[];
  /** An error for each fault that is unsound by itself, and a warning for each combination that is left out. */
  diagnostics: Diagnostic[];
}

function combinations({ value: issue, at }: Located<Issue>, maxFaults: number): Fault[][] {
  let chosen: Fault[][] = [[]];
  for (const group of issue.groups) {
    const open = chosen.filter((faults) => faults.length < maxFaults);
    if (chosen.length + open.length * group.length > LIMITS.composedTasks + 1) {
      const message = `These make over ${LIMITS.composedTasks} combinations. Bound them with --max-faults.`;
      throw new FolderError(errorAt(at("groups"), "too_many", message));
    }
    chosen = [...chosen, ...open.flatMap((faults) => group.map((added) => [...faults, added]))];
  }
  return chosen.slice(1).sort((a, b) => a.length - b.length);
}

function taskOf(issue: Issue, faults: Fault[]): Task {
  const stem = `[${issue.name}]${faults.map(({ name }) => name).join("|")}`;
  // The persona is chosen by the task's id, not round-robin, so that adding a fault changes no other task.
  const personas = Object.entries(issue.personas);
  const [personaName, persona = null] = personas[Math.floor(chance("persona", stem) * personas.length)] ?? [];
  const fixable = faults.every(({ fix }) => fix);
  const actions = fixable ? faults.flatMap(({ fix }) => fix ?? []) : (issue.hand_over ?? []);
  return Task.parse({
    id: personaName ? `${stem}[PERSONA:${personaName}]` : stem,
    description: { purpose: faults.map(({ name, description }) => description ?? name).join("; ") },
    user_scenario: { persona, instructions: issue.instructions },
    ticket: issue.ticket,
    initial_state: { initialization_actions: [...issue.set_up, ...faults.flatMap(({ set_up }) => set_up)] },
    evaluation_criteria: {
      actions: actions.map((action, position) => ({ action_id: `${action.name}_${position}`, ...action })),
      env_assertions: fixable ? [...issue.solved, ...faults.flatMap(({ assertions }) => assertions)] : [],
      reward_basis: [fixable ? "ENV_ASSERTION" : "ACTION"],
    },
  });
}

async function allHold(environment: Environment, assertions: Assertion[]): Promise<boolean> {
  const scratch = environment.fork();
  for (const assertion of assertions) if (!(await scratch.holds(assertion))) return false;
  return true;
}

/** Why a task is unsound, if it is. In a sound task the issue is solved by the last step of the fix, and no earlier. */
async function whyUnsound(world: World, issue: Issue, task: Task): Promise<string | undefined> {
  const assertions = task.evaluation_criteria?.env_assertions ?? [];
  const environment = await Environment.start(world, { task });
  if (await allHold(environment, issue.solved)) return "its set-up leaves the issue solved";
  for (const [position, action] of referenceActions(task).entries()) {
    if (assertions.length > 0 && (await allHold(environment, assertions)))
      return `it is solved before step ${position + 1} of its fix, ${action.name}`;
    const { error, content } = await environment.call(actionCall(action));
    if (error) return `${action.name} gives ${content}`;
  }
  for (const assertion of assertions)
    if (!(await environment.holds(assertion))) return `${assertion.func_name} does not hold after its fix`;
  return (await checkTask(world, task))[0]?.detail;
}

/** The message of a task's failure. A crash of the domain's code is rethrown, since it says nothing about the task. */
function failureMessage(error: unknown): string {
  if (error instanceof DomainFault || !(error instanceof Error)) throw error;
  return error.message;
}

async function checkIssue(world: World, { value: issue, at }: Located<Issue>): Promise<Diagnostic[]> {
  const sound = await Environment.start(world, { task: taskOf(issue, []) })
    .then((environment) => allHold(environment, issue.solved))
    .catch(failureMessage);
  if (sound !== true)
    return [errorAt(at("solved"), "unsound", `With no fault these must hold: ${sound || "they do not"}.`)];
  const diagnostics: Diagnostic[] = [];
  const names = new Set<string>();
  for (const [group, faults] of issue.groups.entries()) {
    for (const [position, one] of faults.entries()) {
      const flaw =
        (names.has(one.name) && "another fault has this name") ||
        (!one.fix && !issue.hand_over && 'it has no fix, so the issue needs "hand_over"') ||
        (await whyUnsound(world, issue, taskOf(issue, [one])).catch(failureMessage));
      if (flaw) diagnostics.push(errorAt(at("groups", group, position), "unsound", `Fault ${one.name}: ${flaw}.`));
      names.add(one.name);
    }
  }
  return diagnostics;
}

/** Builds a task from each combination of faults, and keeps those that are verified to be sound. */
export async function compose(world: World, document: Located, options: ComposeOptions = {}): Promise<Composition> {
  const { maxFaults = Number.POSITIVE_INFINITY, limit, seed = 0, onProgress } = options;
  const issues = conformed(document, z.array(Issue).min(1)).value.map((issue, at) => inside(document, [at], issue));
  const { tasks, diagnostics }: Composition = { tasks: [], diagnostics: [] };
  for (const [position, issue] of issues.entries()) {
    if (issues.findIndex(({ value }) => value.name === issue.value.name) < position)
      diagnostics.push(errorAt(issue.at("name"), "duplicate_id", "Another issue has this name."));
    diagnostics.push(...(await checkIssue(world, issue)));
  }
  if (diagnostics.length > 0) return { tasks, diagnostics };

  for (const issue of issues) {
    const candidates = combinations(issue, maxFaults).map((faults) => taskOf(issue.value, faults));
    const draws = new Map(candidates.map((task) => [task, limit ? chance(seed, task.id) : 0]));
    const total = Math.min(limit ?? candidates.length, candidates.length);
    const kept = new Set<Task>();
    for (const task of candidates.toSorted((a, b) => (draws.get(a) ?? 0) - (draws.get(b) ?? 0))) {
      if (kept.size === total) break;
      onProgress?.(kept.size, total);
      const flaw = await whyUnsound(world, issue.value, task).catch(failureMessage);
      if (flaw) diagnostics.push(warningAt(issue.at("groups"), "left_out", `${task.id} is left out: ${flaw}.`));
      else kept.add(task);
    }
    tasks.push(...candidates.filter((task) => kept.has(task)));
  }
  return { tasks, diagnostics };
}
