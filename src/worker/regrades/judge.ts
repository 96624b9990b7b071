import type { RunSettings } from "../../api/runs.ts";
import { factPrompt, factsToJudge, readFact } from "../../core/grading/facts.ts";
import { assertionsToJudge } from "../../core/grading/grade.ts";
import { judgePrompt, noVerdictMessage, readVerdicts } from "../../core/grading/judge.ts";
import type { Prompt } from "../../core/participant.ts";
import { totalCost } from "../../core/results.ts";
import { callModel } from "../../models/call.ts";
import type { Endpoint } from "../../models/endpoint.ts";
import { ASKS, ModelError } from "../../models/errors.ts";
import type { Asked, FactJudge, Judge } from "./trial.ts";

const RETRIES = 5;
const LONGEST_WAIT_MS = 20_000;
const CALL_MS = 120_000;

type Ask = <Ruling>(
  prompt: Prompt,
  read: (text: string | null) => Ruling | undefined,
) => Promise<Required<Asked> & { ruling: Ruling }>;

/** Asks a model until its answer can be read. */
function asker(endpoint: Endpoint, { like_reference }: RunSettings, subject: string): Ask {
  const adaptations: string[] = [];
  const departures = new Set<string>();
  const options = { adaptations, likeReference: like_reference, onDeparture: departures.add.bind(departures) };
  return async (prompt, read) => {
    const costs: (number | null | undefined)[] = [];
    let last: string | null = null;
    for (let failures = 0; costs.length < ASKS; ) {
      try {
        const reply = await callModel(endpoint, prompt, { ...options, signal: AbortSignal.timeout(CALL_MS) });
        costs.push(reply.cost);
        last = reply.content;
        const ruling = read(last);
        if (ruling) return { ruling, cost: totalCost(costs), adaptations, departures: [...departures] };
      } catch (error) {
        if (!(error instanceof ModelError) || failures++ === RETRIES) throw error;
        if (error.adaptation) adaptations.push(error.adaptation);
        else if (error.kind !== "transient") throw error;
        else await scheduler.wait(Math.min(error.retryAfterMs ?? 250 * 2 ** failures, LONGEST_WAIT_MS));
      }
    }
    throw new Error(noVerdictMessage(last, subject, ASKS));
  };
}

/** A model that rules on stored conversations. */
export function modelJudge(endpoint: Endpoint, settings: RunSettings): Judge {
  const ask = asker(endpoint, settings, "every assertion");
  return async (outcome) => {
    const assertions = assertionsToJudge(outcome);
    const prompt = judgePrompt(outcome.environment.world.wording.say, assertions, outcome.messages);
    const { ruling, ...asked } = await ask(prompt, (text) => readVerdicts(text, assertions));
    return { ...asked, verdicts: ruling };
  };
}

/** Likewise on what they had to communicate. */
export function factJudge(endpoint: Endpoint, settings: RunSettings): FactJudge {
  const ask = asker(endpoint, settings, "what was communicated");
  return async (outcome) => {
    const answers = [];
    for (const fact of factsToJudge(outcome))
      answers.push(await ask(factPrompt(outcome, fact, settings), (text) => readFact(text, fact)));
    const { adaptations = [], departures = [] } = answers.at(-1) ?? {};
    return {
      adaptations,
      departures,
      checks: answers.map(({ ruling }) => ruling),
      cost: totalCost(answers.map(({ cost }) => cost)),
    };
  };
}
