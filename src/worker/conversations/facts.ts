import type { RunSettings } from "../../api/runs.ts";
import { factPrompt, factsToJudge, readFact } from "../../core/grading/facts.ts";
import type { Outcome } from "../../core/grading/grade.ts";
import type { CommunicateCheck } from "../../core/grading/reward.ts";
import type { CostLedger } from "./ledger.ts";
import type { TrialLog } from "./log.ts";
import type { Participants } from "./participants.ts";
import { rulingOf } from "./turns.ts";

/** The semantic judge's checks, or undefined under the substring scorer. With a `log`, each is paid for once. */
export async function judgeFacts(
  outcome: Outcome,
  settings: RunSettings,
  cast: Participants,
  meter: CostLedger,
  log?: Pick<TrialLog, "facts" | "saveFacts">,
): Promise<CommunicateCheck[] | undefined> {
  if (!settings.communicate_judge) return undefined;
  const checks = [...(log?.facts ?? [])];
  for (const fact of factsToJudge(outcome).slice(checks.length)) {
    const prompt = factPrompt(outcome, fact, settings);
    const read = (text: string | null) => readFact(text, fact);
    checks.push(await rulingOf(cast("communicate"), prompt, read, meter, "what was communicated"));
    log?.saveFacts(checks, meter);
  }
  return checks;
}
