import { z } from "zod";
import type { Domain, Setting, Staged, Staging, Variant } from "../core/domain.ts";
import type { LanguagePack } from "../core/language/pack.ts";
import type { Complication } from "../core/results.ts";
import type { Task } from "../core/tasks.ts";
import type { Say } from "../core/wording.ts";
import type { SpellingDetector } from "./spelling.ts";

/** The options that only some domains take. A domain names its own in `Elicitation.defaults`. */
export const DomainOptions = z.object({
  elicitation_strategy: z
    .enum(["agent_directed", "scaffolded"])
    .nullish()
    .describe("Whether the agent chooses how to take a value down, or follows a script."),
  complication_rate: z
    .number()
    .min(0)
    .max(1)
    .nullish()
    .describe("Scales the chance that the user makes a scripted slip. By default 1."),
  task_seed: z.int().nullish().describe("Draws fresh tasks, in a domain that can generate them."),
});
export type DomainOptions = z.infer<typeof DomainOptions>;
export type OptionName = keyof DomainOptions;

/** A task after it has been rewritten for one run. */
export interface StagedCase extends Staged {
  /** Null if the task drew none. */
  complication: Complication | null;
  /** The term that the caller mispronounces may have letters beside it, as in a script without spaces. */
  unspacedTerm?: boolean;
}

/** The extra behaviour of a domain, such as intake, in which the agent collects values from a caller. */
export interface Elicitation extends Staging {
  defaults: DomainOptions;
  stage(task: Task, setting: Setting): Promise<StagedCase>;
  /** The reason that these options are invalid, if they are. */
  objection(variant: Variant & DomainOptions): { option: OptionName; detail: string } | undefined;
  /** The simulated user's model, unless a run names one. */
  simulator: { model: string; args: Record<string, unknown> };
  /** The usual limit on the length of a voice call. */
  callSeconds: number;
  /** Replaces the note that reminds a caller of its role before each turn. */
  callerReminder(say: Say): string;
  /** Replaces a voice agent's usual instruction, unless it gives undefined. */
  voiceInstruction(setting: Setting, cascaded: boolean): string | undefined;
  /** Measures how much the caller spells, unless it gives undefined. */
  spellingDetector(setting: Setting, language?: LanguagePack): SpellingDetector | undefined;
  /** What the `info` of an official run's results file says about the domain's rules. */
  versions(setting: Setting): Record<string, string | null>;
  /** The parts of a regional bundle that only this domain has. Each is required, and becomes the file `NAME.json`. */
  regionalParts: Record<string, z.ZodType>;
}

// Core carries these three values without knowing their full types.
export const elicitationOf = (domain: Domain): Elicitation | undefined => domain.elicitation as Elicitation | undefined;
export const stagedCase = (setting: Setting): StagedCase | undefined => setting.staged as StagedCase | undefined;
export const optionsOf = (setting: Setting): Variant & DomainOptions => setting.variant;
