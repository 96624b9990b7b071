import { z } from "zod";
import type { World } from "../core/domain.ts";
import { tryParseArguments } from "../core/messages.ts";
import { objectIn, type Participant, type Prompt } from "../core/participant.ts";
import { scenarioText } from "../core/prompts.ts";
import { totalCost } from "../core/results.ts";
import { rulesOf } from "../core/rules.ts";
import type { Task } from "../core/tasks.ts";
import { dumps } from "../core/values/python.ts";
import type { Say } from "../core/wording.ts";
import { askUntil } from "../models/caller.ts";
import type { Tick } from "./tick.ts";

const TALKING = "talking";
const OVER_THE_AGENT = " while the agent speaks";

/** The key by which ticks are grouped into rows. Undefined for a tick that can join any row. */
function kindOf({ tick_id, agent_chunk, user_chunk }: Tick): string | undefined {
  const action = tick_id === 0 ? "wait" : user_chunk.turn_taking_action?.action;
  if (!action) return agent_chunk.content || user_chunk.content ? TALKING : undefined;
  const doing = action === "generate_message" || action === "keep_talking" ? TALKING : action;
  return agent_chunk.content ? doing + OVER_THE_AGENT : doing;
}

const hasCalls = (tick: Tick | undefined): boolean => Boolean(tick?.user_tool_calls.length);

/**
 * Groups ticks into rows. A tick with the caller's tool calls gets its own, and a one-tick pause of the agent does not
 * end a row.
 */
function rowsOf(ticks: readonly Tick[]): Tick[][] {
  const kinds = ticks.map(kindOf);
  const rows: Tick[][] = [];
  let rowKind: string | undefined;
  for (const [at, tick] of ticks.entries()) {
    const kind = kinds[at];
    const isShortPause = rowKind === `${kind}${OVER_THE_AGENT}` && kinds[at + 1] === rowKind;
    const isAlike = !kind || !rowKind || kind === rowKind || isShortPause;
    const row = isAlike && !hasCalls(tick) && !hasCalls(ticks[at - 1]) ? rows.at(-1) : undefined;
    if (row) row.push(tick);
    else rows.push([tick]);
    rowKind = (row && rowKind) ?? kind;
  }
  return rows;
}

const wordsOf = (side: "agent" | "user") => (row: Tick[]) =>
  row
    .map((tick) => tick[`${side}_chunk`].content)
    .join("")
    .trim();

const SPEECH_COLUMNS = {
  Ticks: (row: Tick[]) => [...new Set([row[0]?.tick_id, row.at(-1)?.tick_id])].join("-"),
  Agent: wordsOf("agent"),
  User: wordsOf("user"),
};

function shortened(text: string, length: number | null): string {
  const characters = [...text];
  return length !== null && characters.length > length ? `${characters.slice(0, length).join("")}...` : text;
}

const toolColumns = (resultLength: number | null) => ({
  "User Calls": (row: Tick[]) =>
    row
      .flatMap((tick) => tick.user_tool_calls)
      .map((call) => `${call.name}(${dumps(tryParseArguments(call.arguments) ?? {})})`)
      .join("; "),
  "User Results": (row: Tick[]) =>
    row.flatMap((tick) => tick.user_tool_results.map(({ content }) => shortened(content, resultLength))).join("; "),
});

/** A voice call from the caller's point of view, as the Markdown table that the reference shows its checker. */
export function tickTable(ticks: readonly Tick[], resultLength: number | null = null): string {
  const columns = Object.entries({ ...SPEECH_COLUMNS, ...(ticks.some(hasCalls) && toolColumns(resultLength)) });
  const line = (cellOf: (column: (typeof columns)[number]) => string): string =>
    `| ${columns.map((column) => cellOf(column).replaceAll("|", "\\|").replaceAll("\n", " ")).join(" | ")} |`;
  const rows = rowsOf(ticks).map((row) => line(([, cell]) => cell(row)));
  return [line(([title]) => title), line(() => "---"), rows.join(`\n${line(() => "───")}\n`)].join("\n");
}

const Hallucination = z.object({
  reasoning: z.string().default(""),
  user_message: z.string().nullish(),
  correct_behavior: z.string().nullish(),
});
type Hallucination = z.infer<typeof Hallucination>;

const Answer = z.object({
  reasoning: z.string().default(""),
  hallucinations: z.array(Hallucination).default([]),
  summary: z.string().default(""),
});

/** An answer with every field present. */
const WholeAnswer = z.object({
  reasoning: z.string(),
  hallucinations: z.array(Hallucination.extend({ reasoning: z.string() })),
  summary: z.string(),
});

/** A call's `hallucination_check`: whether the caller stated facts that its scenario does not give. */
export interface HallucinationCheck {
  reasoning: string;
  /** Null, with the status `failed`, if the checker gave no verdict. */
  hallucination_found: boolean | null;
  review_status?: "failed";
  errors: Hallucination[];
  summary: string;
  cost: number | null;
}

function promptAbout(say: Say, task: Task, conversation: string): Prompt {
  const system = say`List each fact that the user states and that comes neither from its instructions, nor from the agent, nor from its own tools. Answer with one JSON object: "reasoning", then "hallucinations" (each with "reasoning", "user_message" and "correct_behavior"), then "summary".`;
  const content = say`# The user's instructions\n${scenarioText(task.user_scenario)}\n\n# The call\n${conversation}`;
  return { system: system.trim(), history: [{ role: "user", content: content.trim() }], tools: [], toolChoice: null };
}

/** As in the reference, an answer that cannot be parsed counts as no hallucination. */
function readHallucinations(text: string | null, cost: number | null): HallucinationCheck {
  const unread = { reasoning: "The checker's answer could not be read.", hallucinations: [], summary: "" };
  const { hallucinations, ...answer } = Answer.safeParse(objectIn(text)).data ?? unread;
  return { ...answer, hallucination_found: hallucinations.length > 0, errors: hallucinations, cost };
}

/** Checks a voice call for hallucinations, by its release's rules. Without a verdict the call is kept. */
export async function checkFacts(
  checker: Participant,
  { wording, files }: Pick<World, "wording" | "files">,
  { task, ticks }: { task: Task; ticks: readonly Tick[] },
): Promise<HallucinationCheck> {
  const { resultLength, corrections } = rulesOf(files).calls.factCheck;
  const prompt = promptAbout(wording.say, task, tickTable(ticks, resultLength));
  const correction = wording.named("json_correction");
  let cost: number | null = 0;
  const { value } = await askUntil(checker, {
    prompt,
    asks: corrections + 1,
    read({ content, cost: more }) {
      cost = totalCost([cost, more]);
      const isReadable = corrections === 0 || WholeAnswer.safeParse(objectIn(content)).success;
      return isReadable ? readHallucinations(content, cost) : undefined;
    },
    beforeRetry({ content }, asked) {
      // Providers refuse a turn with no text, so after an empty answer the question is put again as it was.
      if (!content?.trim()) return undefined;
      const answer = { role: "assistant", content, tool_calls: null } as const;
      return { ...asked, history: [...asked.history, answer, { role: "user", content: correction }] };
    },
  });
  return value ?? { ...readHallucinations(null, cost), hallucination_found: null, review_status: "failed" };
}

/** The warning appended to the caller's scenario after an attempt was discarded for hallucinating. */
export function warningOf({ errors }: HallucinationCheck, { wording }: Pick<World, "wording">): string {
  const lines = errors.map((error) => `- [hallucination] ${error.correct_behavior || error.reasoning.slice(0, 200)}`);
  return `\n\n${wording.named("invention_warning")}${lines.join("\n")}`;
}
