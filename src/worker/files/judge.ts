import type { RunSettings } from "../../api/runs.ts";
import { factPrompt, factsToJudge, readFact } from "../../core/grading/facts.ts";
import { assertionsToJudge } from "../../core/grading/grade.ts";
import { judgePrompt, readVerdicts } from "../../core/grading/judge.ts";
import type { Prompt } from "../../core/participant.ts";
import { totalCost } from "../../core/results.ts";
import { callModel } from "../../models/call.ts";
import type { Endpoint } from "../../models/endpoint.ts";
import { ModelError } from "../../models/errors.ts";
import type { FactJudge, Judge } from "./regrade-trial.ts";

const ASKS = 3;
const RETRIES = 5;
const LONGEST_WAIT_MS = 20_000;
const CALL_MS = 120_000;

type Ask = <Ruling>(
  prompt: Prompt,
  read: (text: string | null) => Ruling | undefined,
) => Promise<{ ruling: Ruling; cost: number | null }>;

/** Asks a model until its answer can be read. */
function asker(endpoint: Endpoint, subject: string): Ask {
  const adaptations: NonNullable<ModelError["adaptation"]>[] = [];
  return async (prompt, read) => {
    const costs: (number | null | undefined)[] = [];
    for (let failures = 0; costs.length < ASKS; ) {
      try {
        const reply = await callModel(endpoint, prompt, { signal: AbortSignal.timeout(CALL_MS), adaptations });
        costs.push(reply.cost);
        const ruling = read(reply.content);
        if (ruling) return { ruling, cost: totalCost(costs) };
      } catch (error) {
        if (!(error instanceof ModelError) || failures++ === RETRIES) throw error;
        if (error.adaptation) adaptations.push(error.adaptation);
        else if (error.kind !== "transient") throw error;
        else await scheduler.wait(Math.min(error.retryAfterMs ?? 250 * 2 ** failures, LONGEST_WAIT_MS));
      }
    }
    throw new Error(`The judge did not give a verdict on ${subject} in ${ASKS} tries.`);
  };
}

/** A model that rules on stored conversations. */
export function modelJudge(endpoint: Endpoint): Judge {
  const ask = asker(endpoint, "every assertion");
  return async (outcome) => {
    const assertions = assertionsToJudge(outcome);
    const prompt = judgePrompt(outcome.environment.world.wording.say, assertions, outcome.messages);
    const { ruling, cost } = await ask(prompt, (text) => readVerdicts(text, assertions));
    return { verdicts: ruling, cost };
  };
}

/** Likewise on what they had to communicate. */
export function factJudge(endpoint: Endpoint, settings: RunSettings): FactJudge {
  const ask = asker(endpoint, "what was communicated");
  return async (outcome) => {
    const answers = [];
    for (const fact of factsToJudge(outcome))
      answers.push(await ask(factPrompt(outcome, fact, settings), (text) => readFact(text, fact)));
    return { checks: answers.map(({ ruling }) => ruling), cost: totalCost(answers.map(({ cost }) => cost)) };
  };
}
