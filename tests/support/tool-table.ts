import { describe, expect, test } from "vitest";
import type { Environment } from "../../src/core/environment.ts";
import type { Fields } from "../../src/core/values/value.ts";
import { Refusal } from "../../src/core/wording.ts";

/** A call that prepares a case: a name and its arguments, or a name alone for its usual ones. */
export type Step = string | [name: string, sent: object];
/** The step that makes the same call as the case. */
export const AGAIN = "(again)";

/** Text that the reply contains, a pattern that it matches, or an assertion's answer. */
type Reply = string | RegExp | boolean;

/**
 * Everything that a call changes: by each record's path, the fields that differ. Of a new record, the fields that
 * matter are enough. In a path, `*` stands for the hash in an id.
 */
export type Effect = { reply?: Reply } & { [path: string]: Reply | object };

/** A reply alone also says that nothing changes. */
type Case = [about: string, differences: object, outcome: Reply | Effect, ...before: Step[]];

/** By a tool's or task function's name, its usual arguments and then its cases. */
export type ToolTable = Record<string, [usual: object, first: Case, ...more: Case[]]>;

const SIDES = ["assistant", "user"] as const;

function functionsOf({ world: { domain } }: Environment, side: (typeof SIDES)[number]) {
  return (side === "user" ? domain.userFunctions : domain.functions) ?? [];
}

async function run(environment: Environment, name: string, sent: object): Promise<unknown> {
  for (const side of SIDES) {
    if (environment.tools(side).some((tool) => tool.name === name))
      return (await environment.call({ id: "call", requestor: side, name, arguments: JSON.stringify(sent) })).content;
    if (functionsOf(environment, side).some((candidate) => candidate.name === name))
      return environment.runFunction({ env_type: side, func_name: name, arguments: sent as Fields }).catch((error) => {
        if (error instanceof Refusal) return `Error: ${error.wordedBy(environment.world.wording.say)}`;
        throw error;
      });
  }
  throw new Error(`The domain has nothing named ${name}`);
}

type Json = Record<string, unknown>;
const isNested = (value: unknown): value is Json => typeof value === "object" && value !== null;
const recordsOf = ({ state }: Environment): Json => JSON.parse(JSON.stringify({ ...state.agent, ...state.user }));

/** Unlike `Environment.changes`, this goes into lists, which is where telecom keeps its records. */
function differences(before: Json, after: Json, path: string[] = []): { path: string; fields: Json; isNew: boolean }[] {
  const named = (parts: string[]) => parts.join("/").replace(/[\da-f]{8,}/g, "*");
  const fields: Json = {};
  const deeper = Object.keys({ ...before, ...after }).flatMap((key) => {
    const [old, now] = [before[key], after[key]];
    if (isNested(now) && isNested(old)) return differences(old, now, [...path, key]);
    if (isNested(now)) return [{ path: named([...path, key]), fields: now, isNew: true }];
    if (old !== now) fields[key] = now === undefined ? "(removed)" : now;
    return [];
  });
  return Object.keys(fields).length > 0 ? [{ path: named(path), fields, isNew: false }, ...deeper] : deeper;
}

/** Tests each case from a fresh start, and that the table leaves out no tool of either side and no assertion. */
export function testEveryTool(start: () => Promise<{ environment: Environment }>, table: ToolTable): void {
  test("every tool and assertion has a case", async () => {
    const { environment } = await start();
    const names = SIDES.flatMap((side) => [
      ...environment.tools(side),
      ...functionsOf(environment, side).filter(({ name }) => name.startsWith("assert_")),
    ]).map(({ name }) => name);
    expect(names.filter((name) => !(name in table))).toEqual([]);
  });

  for (const [name, [usual, ...cases]] of Object.entries(table)) {
    describe(name, () => {
      for (const [about, changed, outcome, ...steps] of cases) {
        test(about, async () => {
          const { environment } = await start();
          const sent = { ...usual, ...changed };
          for (const step of steps) {
            const [other, args = table[other]?.[0] ?? {}] = typeof step === "string" ? [step] : step;
            const answer = await (step === AGAIN ? run(environment, name, sent) : run(environment, other, args));
            expect(String(answer), `preparing with ${other}`).not.toMatch(/^Error/);
          }
          const before = recordsOf(environment);
          const answer = await run(environment, name, sent);
          const isEffect = typeof outcome === "object" && !(outcome instanceof RegExp);
          const { reply = /^(?!Error)/, ...expected }: Effect = isEffect ? outcome : { reply: outcome };
          if (typeof reply === "boolean") expect(answer).toBe(reply);
          else expect(String(answer)).toMatch(reply);

          const changes = differences(before, recordsOf(environment)).map(({ path, fields, isNew }) => {
            const matters = ([field]: [string, unknown]) => !isNew || field in Object(expected[path]);
            return [path, Object.fromEntries(Object.entries(fields).filter(matters))];
          });
          expect(Object.fromEntries(changes)).toEqual(expected);
        });
      }
    });
  }
}
