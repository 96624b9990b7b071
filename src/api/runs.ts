import { z } from "zod";
import { TerminationReason } from "../core/conversation.ts";
import { Diagnosis } from "../core/explain/explanation.ts";
import { FileMessage } from "../core/messages.ts";
import { PersonaRequest } from "../core/persona.ts";
import { Persona } from "../core/prompts.ts";
import { RetrievalOptions } from "../core/retrieval.ts";
import { AgentKind } from "../core/tasks.ts";
import { DomainOptions } from "../elicitation/elicitation.ts";
import { SpellingTally } from "../elicitation/spelling.ts";
import { OwnAgentFields, OwnAgentSettings } from "./agents.ts";
import { ControlFields, Controls } from "./controls.ts";
import { CommunicateFields, LanguageFields, LanguageSettings } from "./languages.ts";
import { LIMITS } from "./limits.ts";
import { ReleaseFields } from "./releases.ts";
import { RetrievalFields } from "./retrieval.ts";
import { InteractionMetrics, InteractionTally, VoiceFields, VoicePins } from "./voice.ts";

export const ModelArgs = z.record(z.string(), z.unknown());
export type ModelArgs = z.infer<typeof ModelArgs>;

export const UserKind = z.enum(["user_simulator", "dummy_user"]);
export const TaskId = z.union([z.string().min(1).max(1000), z.int().transform(String)]);

const name = z.string().min(1).max(200);
const count = (most: number) => z.int().min(1).max(most);

export const RunRequest = z
  .strictObject({
    domain: name,
    ...ReleaseFields.shape,
    name: name.nullish().describe("A label for listings."),
    task_set_name: name.nullish(),
    task_split_name: name.nullish().describe("By default `base`."),
    task_ids: z.array(TaskId).min(1).nullish().describe("Found in any split."),
    num_tasks: count(LIMITS.trialsPerRun).nullish().describe("Keeps the first so many tasks."),
    num_trials: count(LIMITS.trialsPerTask).nullish().describe("By default 1."),
    agent: AgentKind.nullish(),
    agent_llm: name.nullish(),
    agent_llm_args: ModelArgs.nullish(),
    agent_prompt: z
      .string()
      .trim()
      .min(1)
      .max(LIMITS.promptCharacters)
      .nullish()
      .describe("Your own instructions for the agent."),
    ...OwnAgentFields.shape,
    user: UserKind.nullish(),
    user_llm: name.nullish(),
    user_llm_args: ModelArgs.nullish(),
    user_persona: PersonaRequest.nullish(),
    judge_llm: name.nullish().describe("`none` leaves judged checks out of the reward."),
    judge_llm_args: ModelArgs.nullish(),
    ...CommunicateFields.shape,
    ...LanguageFields.shape,
    ...RetrievalFields.shape,
    ...DomainOptions.shape,
    max_steps: count(LIMITS.steps).nullish().describe("By default 200."),
    max_errors: count(LIMITS.steps).nullish().describe("By default 10."),
    timeout: z.number().positive().nullish().describe("Seconds for one conversation. By default there is no limit."),
    max_concurrency: count(LIMITS.concurrency).nullish().describe("By default 32."),
    seed: z.int().nullish().describe("By default 300."),
    enforce_communication_protocol: z.boolean().nullish(),
    like_reference: z
      .boolean()
      .nullish()
      .describe("Turns off every difference from the reference's requests that can be."),
    ...VoiceFields.shape,
    ...ControlFields.shape,
  })
  .meta({ id: "RunRequest" });
export type RunRequest = z.input<typeof RunRequest>;

/** New keys and controls for a run. Any other field must be as the run has it; with `domain`, so must the defaults. */
export const ResumeRequest = RunRequest.partial().meta({ id: "ResumeRequest" });
export type ResumeRequest = z.input<typeof ResumeRequest>;

/** A request with its defaults filled in and its secrets taken out. Frozen for the life of the run. */
export const RunSettings = z
  .object({
    domain: z.string(),
    original_tasks: z.boolean().nullish(),
    task_set_name: z.string().nullable(),
    task_split_name: z.string().nullable().describe("Null when tasks were named by id."),
    num_trials: z.int(),
    agent: AgentKind,
    agent_llm: z.string(),
    agent_llm_args: ModelArgs,
    agent_prompt: z.string().nullish().describe("Set for a custom scaffold."),
    ...OwnAgentSettings.shape,
    user: UserKind,
    user_llm: z.string(),
    user_llm_args: ModelArgs,
    user_persona: Persona.nullable(),
    judge_llm: z.string(),
    judge_llm_args: ModelArgs,
    ...LanguageSettings.shape,
    retrieval_config: z.string().nullish().describe("Absent for a domain without documents."),
    retrieval_config_kwargs: RetrievalOptions.loose().nullish(),
    ...DomainOptions.shape,
    max_steps: z.int(),
    max_errors: z.int(),
    timeout: z.number().nullable(),
    max_concurrency: z.int(),
    seed: z.int(),
    enforce_communication_protocol: z.boolean(),
    like_reference: z.boolean().nullish(),
    ...VoiceFields.shape,
  })
  .meta({ id: "RunSettings" });
export type RunSettings = z.infer<typeof RunSettings>;

/** Stands for a model or version that an imported file does not name. */
export const UNKNOWN = "unknown";

/** Raised when a change to tau-edge can change a score. `worker/scores/revisions.ts` lists each such change. */
export const SCORING_REVISION = 2;

export const NamesByRole = z.record(z.string(), z.array(z.string()));
export type NamesByRole = z.infer<typeof NamesByRole>;

/** What, beside its settings, decides which benchmark a run's score belongs to. */
export const Pins = z
  .object({
    version: z.string().describe("The version of tau-edge."),
    scoring_revision: z
      .int()
      .nullish()
      .describe("The revision of tau-edge's scoring. Absent means 1, and null that another program played the run."),
    judge_revision: z.int().optional().describe("For a run that a regrade judged again: the revision of that judging."),
    pack: z.string().nullable().describe("The hash of the domain's data and text."),
    release: z.string().nullable(),
    official: z.boolean(),
    unresolved_phrases: z.array(z.string()).describe("Our wording that stood in for text that the release lacks."),
    judged_checks: z.enum(["run", "not_run", "none", "unknown"]),
    adaptations: NamesByRole.optional().describe(
      "By role, the changes to requests that a model demanded, such as `drop:temperature`.",
    ),
    departures: NamesByRole.optional().describe("Those of all its finished trials. Recorded from scoring revision 2."),
    voice: VoicePins.nullish().describe("For calls that were made here."),
    imported: z
      .object({ git_commit: z.string().nullable(), agent: z.string().nullable(), user: z.string().nullable() })
      .nullish()
      .describe("For conversations from a results file: the commit and the implementations that it names."),
    regraded: z
      .object({ from: z.string(), fresh_tasks: z.boolean() })
      .nullish()
      .describe("For a regrade: the run whose conversations these are."),
    fork: z
      .object({ run: z.string(), index: z.int(), turn: z.int() })
      .nullish()
      .describe("For a fork: the conversation that every trial begins with."),
  })
  .meta({ id: "Pins" });
export type Pins = z.infer<typeof Pins>;

export const RunKind = z.enum(["played", "imported", "regraded"]);
export type RunKind = z.infer<typeof RunKind>;

export const RunStatus = z.enum(["queued", "running", "paused", "completed", "cancelled", "failed"]);
export type RunStatus = z.infer<typeof RunStatus>;

export function isOver(status: RunStatus): boolean {
  return status === "completed" || status === "cancelled" || status === "failed";
}

export const PauseReason = z
  .enum([
    "requested",
    "budget",
    "job_budget",
    "quota",
    "provider",
    "agent_away",
    "agent_unreachable",
    "errors",
    "keys",
    "storage",
    "restored",
  ])
  .describe("Why a run is paused. docs/interruptions.md gives the remedy for each.");
export type PauseReason = z.infer<typeof PauseReason>;

export const Progress = z.object({
  tasks: z.int(),
  total: z.int().describe("Tasks × trials."),
  finished: z.int(),
  passed: z.int(),
  unscored: z.int().describe("Finished trials that failed for a cause other than the agent."),
  live: z.int(),
  empty_replies: z.int().optional().describe("The sum over finished trials. Absent if there are none."),
  calls_as_text: z.int().optional().describe("The sum over finished trials. Absent if there are none."),
});
export type Progress = z.infer<typeof Progress>;

const ByK = z.record(z.string(), z.number());

export const Metrics = z.object({
  pass_hat_k: ByK,
  pass_hat_k_unscored_as_failures: ByK.nullable().describe("Null when every finished trial is scored."),
  avg_reward: z.number().nullable(),
  cost: z.number().nullable().describe("US dollars for every answered request. Null if any one's cost is unknown."),
  known_cost: z.number().optional().describe("The part of `cost` that is known. Absent for runs of earlier releases."),
  interaction: InteractionMetrics.nullish().describe("For a voice run: how the agent takes turns, over all its calls."),
});
export type Metrics = z.infer<typeof Metrics>;

/** A cost in words. An unknown one must never read as free, or as all that was spent. */
export function costText(
  { cost, known_cost }: Pick<Metrics, "cost" | "known_cost">,
  format: (dollars: number) => string,
): string {
  if (cost !== null) return format(cost);
  return known_cost ? `at least ${format(known_cost)}` : "unknown";
}

export const Run = z
  .object({
    id: z.string(),
    name: z.string().nullable(),
    kind: RunKind.describe("Whether it was played here, imported from a file, or regraded from another run."),
    status: RunStatus,
    pause_reason: PauseReason.nullable().describe("Null unless the run is paused."),
    message: z.string().nullable().describe("Why the run is paused or has failed, for a person to read."),
    created_at: z.string(),
    finished_at: z.string().nullable(),
    settings: RunSettings,
    controls: Controls.nullish().describe("Null for a run that was not played here."),
    pins: Pins,
    progress: Progress,
    metrics: Metrics,
  })
  .meta({ id: "Run" });
export type Run = z.infer<typeof Run>;

export const PageQuery = z.object({
  limit: z.coerce.number().int().min(1).max(LIMITS.pageSize).default(100),
  cursor: z.string().max(200).optional().describe("The `next` of the page before."),
});

export const RunList = z.object({ runs: z.array(Run), next: z.string().nullable() });
export type RunList = z.infer<typeof RunList>;

/** One trial in a few numbers. */
export const TrialResult = z
  .object({
    index: z.int().describe("The trial's number within its run."),
    task_id: z.string(),
    trial: z.int(),
    reward: z.number().nullable().describe("Null if the trial is unscored."),
    termination_reason: TerminationReason,
    detail: z.string().nullable(),
    reward_breakdown: z.record(z.string(), z.number()).nullable(),
    cause: Diagnosis.nullish().describe("Why it failed."),
    turns: z.int(),
    duration: z.number(),
    prompt_tokens: z.int(),
    completion_tokens: z.int(),
    agent_cost: z.number().nullable(),
    user_cost: z.number().nullable(),
    judge_cost: z.number().nullable(),
    departures: NamesByRole.nullish().describe(
      "By role, the ways in which its requests differed from the reference's, such as `reasoning_returned`.",
    ),
    empty_replies: z.int().nullish().describe("How often the agent's model sent an empty reply."),
    calls_as_text: z.int().nullish().describe("How many of the agent's messages hold a tool call written as text."),
    interaction: InteractionTally.nullish().describe("For a call: the events behind the interaction metrics."),
    spelling: SpellingTally.nullish().describe("For an agent-directed intake call: how much the callee spelled."),
  })
  .meta({ id: "TrialResult" });
export type TrialResult = z.infer<typeof TrialResult>;

export const TrialQuery = PageQuery.extend({
  task_id: z.string().max(1000).optional(),
  show: z
    .enum(["all", "failed", "all_failed", "unscored"])
    .default("all")
    .describe("`all_failed`: tasks that never passed."),
});
export type TrialQuery = Partial<z.infer<typeof TrialQuery>>;

export const TrialList = z.object({ simulations: z.array(TrialResult), next: z.string().nullable() });
export type TrialList = z.infer<typeof TrialList>;

/** A conversation that is still going on. A finished one is a `SimulationRecord`. */
export const LiveSimulation = z.object({
  live: z.literal(true),
  task_id: z.string(),
  trial: z.int(),
  messages: z.array(FileMessage),
});
export type LiveSimulation = z.infer<typeof LiveSimulation>;
