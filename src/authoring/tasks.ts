import { distance } from "fastest-levenshtein";
import { z } from "zod";
import { suggestion } from "../core/suggest.ts";
import { Task } from "../core/tasks.ts";
import { isFields, type Value } from "../core/values/value.ts";
import { expand } from "../packs/build.ts";
import type { TaskIndex } from "../packs/format.ts";
import type { Source } from "../packs/source.ts";
import { type Diagnostic, errorAt, FolderError, warningAt } from "./diagnostics.ts";
import {
  conformed,
  DATA_FILE,
  droppedFields,
  findDocument,
  idAt,
  inside,
  type Located,
  type Path,
  readDocument,
} from "./document.ts";

const listAt = (value: Value | undefined, key: string): Value[] =>
  isFields(value) && Array.isArray(value[key]) ? value[key] : [];

/** Fills in the fields that an author may omit: action ids, empty arguments and the default side. */
export function withDefaults(task: Value): Value {
  if (!isFields(task)) return task;
  if (typeof task.id === "number" && Number.isInteger(task.id)) task.id = String(task.id);
  const { evaluation_criteria: criteria, initial_state: initial } = task;
  for (const [position, action] of listAt(criteria, "actions").filter(isFields).entries()) {
    action.action_id ??= `${task.id}_${position}`;
    action.arguments ??= {};
  }
  for (const call of [...listAt(criteria, "env_assertions"), ...listAt(initial, "initialization_actions")].filter(
    isFields,
  )) {
    call.env_type ??= "assistant";
    call.arguments ??= {};
  }
  return task;
}

/** Whether ignoring an unknown field would play or grade another task than the one that was written. */
function changesScore([first, ...rest]: Path): boolean {
  if (rest.length > 0) return first !== "description" && !rest.includes("message_history");
  return Object.keys(Task.shape).some((field) => field.length > 6 && distance(field, String(first).toLowerCase()) <= 3);
}

/** `tasks.json` or `tasks.yaml`, and every such file under `tasks/`. */
export async function taskFiles(source: Source, named = "tasks.json"): Promise<string[]> {
  const folder = named.endsWith("/") ? named : "tasks/";
  const single = await findDocument(source, named.endsWith("/") ? "tasks" : named);
  return [...new Set([single ?? [], (await expand(source, folder)).filter((file) => DATA_FILE.test(file))].flat())];
}

/** The tasks that can be read. What is wrong with the rest is added to `diagnostics`, so that one check finds it all. */
export async function readTasks(source: Source, files: string[], diagnostics: Diagnostic[]): Promise<Located<Task>[]> {
  const tasks = new Map<string, Located<Task>>();
  const unknownFields = new Set<string>();
  const keep = (error: unknown): void => {
    if (!(error instanceof FolderError)) throw error;
    diagnostics.push(...error.diagnostics);
  };
  function add(written: Located): void {
    if (isFields(written.value) && written.value.id !== undefined)
      written.value.id = idAt(written, ["id"], written.value.id);
    const task = conformed({ ...written, value: withDefaults(written.value) }, Task);
    diagnostics.push(...droppedFields(written, task.value, unknownFields, changesScore));
    const { id } = task.value;
    const first = tasks.get(id)?.at("id");
    if (first)
      diagnostics.push(
        errorAt(task.at("id"), "duplicate_id", `The task at ${first.file}:${first.line} has the id "${id}" too.`),
      );
    else tasks.set(id, task);
  }
  for (const file of files) {
    const document = await readDocument(source, file).catch(keep);
    if (!document) continue;
    const { value } = document;
    for (const written of Array.isArray(value) ? value.map((item, at) => inside(document, [at], item)) : [document]) {
      try {
        add(written);
      } catch (error) {
        keep(error);
      }
    }
  }
  return [...tasks.values()];
}

const Splits = z.record(z.string(), z.array(z.string()));

export async function readSplits(
  source: Source,
  tasks: Located<Task>[],
  diagnostics: Diagnostic[],
): Promise<TaskIndex["splits"]> {
  const ids = tasks.map(({ value }) => value.id);
  const base = ids.map((_, position) => position);
  const file = await findDocument(source, "split_tasks");
  if (!file) return { base };
  const written = await readDocument(source, file);
  for (const [name, members] of Object.entries(isFields(written.value) ? written.value : {})) {
    if (Array.isArray(members)) for (const [at, id] of members.entries()) members[at] = idAt(written, [name, at], id);
  }
  const { value: named, at } = conformed(written, Splits);
  const known = new Set(ids);
  for (const [name, members] of Object.entries(named)) {
    for (const [position, id] of members.entries()) {
      if (!known.has(id))
        diagnostics.push(
          warningAt(at(name, position), "unknown_task", `There is no task "${id}". ${suggestion(id, ids)}`),
        );
    }
  }
  const listed = new Set(Object.values(named).flat());
  const unlisted = named.base && tasks.find(({ value }) => !listed.has(value.id));
  if (unlisted) {
    const message = `A run takes the split "base" by default, and no split in ${file} has the task "${unlisted.value.id}".`;
    diagnostics.push(warningAt(unlisted.at("id"), "not_in_split", message));
  }
  const positions = (members: Set<string>) => base.filter((position) => members.has(ids[position] ?? ""));
  return {
    base,
    ...Object.fromEntries(Object.entries(named).map(([name, members]) => [name, positions(new Set(members))])),
  };
}
