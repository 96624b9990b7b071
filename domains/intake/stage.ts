import type { Say, Setting, Task } from "../../src/core/index.ts";
import type { StagedCase } from "../../src/elicitation/elicitation.ts";
import { idiomFor } from "./clock.ts";
import { drawComplication, drawLocalComplication } from "./complications.ts";
import { scoredFold } from "./folds/index.ts";
import { directedCalleeInstructions, isDirected } from "./prompts.ts";
import { caseOf } from "./set-up.ts";
import { stimulusOf } from "./stimuli.ts";

/** The agent-directed instructions keep a localised task's greeting, and its closing section on how to spell. */
function redirected(stored: string, say: Say): string {
  const greeting = /"(?:[^"\\]|\\.)*"/.exec(stored)?.[0];
  const section = /\n\n# .*/s.exec(stored)?.[0] ?? "";
  return directedCalleeInstructions(say).replace('"Hello?"', (english) => greeting ?? english) + section;
}

/** A stored task is written for the scaffolded strategy, with plain times and no complication. */
export async function stage(stored: Task, setting: Setting): Promise<StagedCase> {
  const { say } = setting.wording;
  const task = structuredClone(stored);
  const { instructions } = task.user_scenario;
  if (typeof instructions === "string") throw new Error(`The task ${task.id} needs instructions in their five parts`);
  const { form, entities } = caseOf(task);
  for (const field of form.fields) field.fold = scoredFold(field.name, field.fold, task.id);

  const stimulus = stimulusOf(task, setting);
  const directed = stimulus ? redirected(instructions.task_instructions, say) : directedCalleeInstructions(say);
  const paragraphs = [isDirected(setting) ? directed : instructions.task_instructions];
  if (isDirected(setting))
    for (const action of task.evaluation_criteria?.actions ?? []) delete action.arguments.confirmed_with_user;

  // A localised task has its times in their local form already.
  const times = form.fields.filter(({ name, fold }) => !stimulus && fold === "time" && name in entities);
  for (const { name, value } of times) {
    const idiom = idiomFor(value);
    if (idiom) entities[name] = say`${idiom} (exactly: ${value})`;
  }
  const aboutTimes =
    say`\n\n# About times\n` +
    say`A look-up may give a phrase with the exact time in brackets. Say only the phrase, with no AM, PM or part of the day, until you are asked for more. Judge a read-back by the exact time, and never read the brackets out.`;
  if (times.length > 0) paragraphs.push(aboutTimes);

  const complication = await (stimulus
    ? drawLocalComplication(task, stimulus, setting)
    : drawComplication(task, setting));
  if (complication?.injected) paragraphs.push(`\n\n${complication.line}`);
  instructions.task_instructions = paragraphs.join("");
  const term = stimulus?.pronunciations.find(({ token }) => token === complication?.params.term);
  return { task, complication, ...(term?.boundary === "grapheme" && { unspacedTerm: true }) };
}
