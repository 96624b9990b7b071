import { describe, expect, test } from "vitest";
import { type Change, Environment } from "../../src/core/environment.ts";
import type { Side } from "../../src/core/messages.ts";
import type { FunctionCall } from "../../src/core/tasks.ts";
import { hasShared, officialPack, readCases } from "../support/shared.ts";

interface Step {
  requestor: Side;
  name: string;
  arguments: string;
  content: string;
  error: boolean;
  exact: boolean;
}

interface Case {
  id: string;
  about: string;
  domain: string;
  task_id: string | null;
  solo?: boolean;
  retrieval_config?: string | null;
  steps: Step[];
  changes: { agent: Change[]; user: Change[] };
  volatile?: (string | number)[][];
  assertions?: (FunctionCall & { result: boolean })[];
  typed: boolean;
}

const withoutTiming = (text: string): string => text.replace(/\n\n\[Timing: [^\]]*\]/g, "");

/** Changes by their path, as plain JSON, with the values that are random in the reference blanked. */
function comparable(changes: Change[], volatile: Case["volatile"] = []): Record<string, unknown> {
  const random = new Set(volatile.map((path) => path.join("/")));
  const blanked = (value: unknown, path: string): unknown => {
    if (random.has(path)) return "(random)";
    if (typeof value !== "object" || value === null) return value;
    if (Array.isArray(value)) return value.map((item, index) => blanked(item, `${path}/${index}`));
    return Object.fromEntries(Object.entries(value).map(([key, item]) => [key, blanked(item, `${path}/${key}`)]));
  };
  const plain: Change[] = JSON.parse(JSON.stringify(changes));
  return Object.fromEntries(
    plain.map((change) => {
      const path = change.path.join("/");
      return [path, "value" in change ? blanked(change.value, path) : "(removed)"];
    }),
  );
}

async function startFor({ domain, task_id, solo, retrieval_config }: Case): Promise<Environment> {
  const pack = await officialPack(domain);
  const task = task_id === null ? null : await pack.task(task_id);
  return Environment.start(await pack.world(), { task, solo, retrieval_config });
}

/** An untyped call may be refused where the reference goes on, provided that nothing is written. */
async function check(recorded: Case): Promise<"same" | "refused"> {
  const environment = await startFor(recorded);
  let outcome: "same" | "refused" = "same";
  for (const [index, step] of recorded.steps.entries()) {
    const before = environment.changes();
    const { content, error } = await environment.call({ ...step, id: `call_${index}` });
    const reply = (text: string) => (step.exact ? withoutTiming(text) : "(any text)");
    const [actual, expected] = [
      { error, content: reply(content) },
      { error: step.error, content: reply(step.content) },
    ];
    const label = `step ${index}: ${step.name}(${step.arguments}) gave ${content.slice(0, 200)}`;
    if (recorded.typed || !error || (step.error && actual.content === expected.content)) {
      expect(actual, label).toEqual(expected);
      continue;
    }
    expect(JSON.stringify(environment.changes()), label).toBe(JSON.stringify(before));
    outcome = "refused";
    // What the reference wrote here, the later steps depend on.
    if (!step.error && environment.mutates(step)) return outcome;
  }

  const { agent, user } = environment.changes();
  expect(comparable(agent, recorded.volatile)).toEqual(comparable(recorded.changes.agent, recorded.volatile));
  expect(comparable(user)).toEqual(comparable(recorded.changes.user));
  for (const assertion of recorded.assertions ?? []) {
    expect(await environment.runFunction(assertion), assertion.func_name).toBe(assertion.result);
  }
  return outcome;
}

/** How many loosely typed cases may end as refused. Lower a figure when a case comes to match; never raise one. */
const MOST_REFUSED = { mock: 0, airline: 4, retail: 2, telecom: 0, banking_knowledge: 0 };

describe.skipIf(!hasShared).each(Object.entries(MOST_REFUSED))("recorded tool calls of %s", (name, most) => {
  const refused: string[] = [];
  for (const recorded of readCases(`calls/${name}.jsonl.gz`) as Case[]) {
    test(`${recorded.id}: ${recorded.about}`, async ({ annotate }) => {
      if ((await check(recorded)) === "same") return;
      refused.push(recorded.id);
      await annotate("refused, where the reference does otherwise");
    });
  }

  test(`at most ${most} of the cases above end as refused`, () => {
    expect(refused.length, refused.join(", ")).toBeLessThanOrEqual(most);
  });
});
