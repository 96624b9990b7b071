import { type Command, InvalidArgumentError, Option } from "commander";
import { LIMITS } from "../../api/limits.ts";
import { LOG_LEVELS } from "../output/log.ts";
import { integer, type JsonFlag, jsonOption, releaseOption, seconds } from "./parsers.ts";
import { voiceOptions } from "./voice.ts";

/** The flags of `resume` and `runs retry`. All but these are fields of the request. */
export interface ResumeFlags extends JsonFlag {
  saveTo?: string;
  agent?: string;
}

/** The flags that choose a reviewer, on `review` and on `run`. */
export interface ReviewFlags extends JsonFlag {
  reviewModel?: string;
  reviewModelArgs?: string;
  reviewMode?: "full" | "user";
}

/** The flags of `run`. One that is not given is left to the service's default. */
export interface RunFlags extends ReviewFlags, JsonFlag {
  domain?: string;
  benchmark?: string;
  release?: string;
  taskSetName?: string;
  taskSplitName?: string;
  taskIds?: string[];
  numTasks?: number;
  numTrials?: number;
  agent?: string;
  agentKind?: string;
  agentUrl?: string;
  agentLlm?: string;
  agentLlmArgs?: string;
  agentPrompt?: string;
  autoReview?: boolean;
  user?: string;
  userLlm?: string;
  userLlmArgs?: string;
  userPersona?: string;
  judgeLlm?: string;
  judgeLlmArgs?: string;
  elicitationStrategy?: string;
  complicationRate?: number;
  taskSeed?: number;
  communicateScorer?: string;
  communicateJudge?: string;
  language?: string;
  /** Every value of a flag that repeats. `domain` and `language` are the last. */
  domains?: string[];
  languages?: string[];
  localizeDb?: boolean;
  retrievalConfig?: string;
  retrievalConfigKwargs?: string;
  maxSteps?: number;
  maxErrors?: number;
  timeout?: number;
  enforceCommunicationProtocol?: boolean;
  likeReference?: boolean;
  seed?: number;
  maxConcurrency?: number;
  name?: string;
  saveTo?: string;
  autoResume?: boolean;
  dryRun?: boolean;
  workers?: number;
  logLevel?: string;
}

/** Adds the flags that reach an agent of one's own. No run keeps them, so a command that goes on needs them again. */
export function agentAccessOptions(command: Command): Command {
  if (!command.options.some(({ long }) => long === "--agent"))
    command.option("--agent <program>", "your agent on this machine: a module, or a command that speaks JSON lines");
  return command
    .option("--agent-url <url>", "your agent's endpoint; only its origin is shown")
    .option("--agent-headers <json>", 'secret headers for it, such as {"Authorization": "Bearer …"}')
    .option("--agent-secret <whsec>", "signs its requests (default: that of `tau-edge agent secret`)");
}

function amount(example: string): (text: string) => number {
  return (text) => {
    const digits = text.trim().replace(/^\$/, "");
    if (/^(\d+\.?\d*|\.\d+)(e-?\d+)?$/i.test(digits)) return Number(digits);
    throw new InvalidArgumentError(`Give a number, such as ${example}.`);
  };
}

/** Adds the flags that say how a run is carried out, which `run` and `resume` share. */
export function controlOptions(command: Command): Command {
  return command
    .optionsGroup("Limits and logs:")
    .option("--max-cost <dollars>", "pause the run once it has spent this much", amount("25 or 0.5"))
    .option("--provider-limit <caps>", 'calls at once for each provider, such as "openai=40,gemini=20"')
    .option("--max-retries <n>", "retries of a failed model call (default: 10)", integer(0, LIMITS.retries))
    .option("--retry-delay <seconds>", "the wait before the first retry, which then doubles (default: 1)", amount("2"))
    .option("--verbose-logs", "keep model requests and replies, without secrets")
    .option("--llm-log-mode <mode>", "all, or each role's latest in a trial (default: latest)");
}

/** Adds the flags of {@link ReviewFlags}. */
export function withReviewFlags(command: Command): Command {
  return command
    .option("--review-model <model>", "the reviewer (default: claude-opus-4-5)")
    .option("--review-model-args <json>", "its arguments, with api_base and api_key")
    .addOption(
      new Option("--review-mode <mode>", "user judges only the simulator (default: full)").choices(["full", "user"]),
    );
}

/** Adds the flags of `tau2 run`, and ours. */
export function runOptions(command: Command): Command {
  command
    .optionsGroup("Tasks:")
    // Not a requiredOption, whose complaint would hide that of a mistyped flag.
    .option("-d, --domain <name>", "the domain (required; may repeat); `tau-edge domain` lists them")
    .option("--benchmark <name>", "run text, voice, voice-v1, banking or entity as one job; --domain takes a slice")
    .addOption(releaseOption())
    .option("--original-tasks", "leave out the English tasks that 2.0 puts in the place of others")
    .option("--task-set-name <name>", "the set to take tasks from (default: the domain's own)")
    .option("--task-split-name <name>", "the split of that set (default: base)")
    .option("--task-ids <ids...>", "only these tasks, from any split")
    .option("--num-tasks <n>", "only the first n tasks", integer(1))
    .option("--num-trials <n>", "conversations for each task (default: 1)", integer(1))
    .optionsGroup("Models:")
    .option("--agent <kind>", "llm_agent (default), llm_agent_gt, llm_agent_solo, or your own: a module or a command")
    .option("--agent-llm <model>", "the agent's model (default: gpt-4.1-2025-04-14)")
    .option("--agent-llm-args <json>", 'its arguments, with api_base and api_key (default: {"temperature": 0})')
    .option("--agent-prompt <file>", "your own instructions for the agent, pinned as a custom scaffold")
    .option("--user <kind>", "user_simulator, or dummy_user with llm_agent_solo (default: user_simulator)")
    .option(
      "--user-llm <model>",
      "the user's model (default: gpt-4.1-2025-04-14; gpt-5.5 in intake; builtin/scripted with builtin/)",
    )
    .option("--user-llm-args <json>", 'its arguments (default: {"temperature": 0})')
    .option("--user-persona <json>", 'how the user talks, such as {"verbosity": "minimal"}')
    .option("--judge-llm <model>", "the judge's model, or none (default: the release's; none with builtin/)")
    .option("--judge-llm-args <json>", "its arguments (default: the release's)")
    .option("--like-reference", "send models the reference's requests, to reproduce a published figure")
    .option("--communicate-scorer <name>", "substring or semantic (default: substring; semantic from release 2.0)")
    .option("--communicate-judge <json>", 'the semantic scorer\'s {"model": …, "model_args": …} (default: gpt-5.5)')
    .optionsGroup("Conversation:")
    .option("--language <code>", "en, es, pt, hi, zh, ko, or a file with a language of your own (may repeat)")
    .option("--localize-db", "use the language's regional data, where the release has it (default)")
    .option("--no-localize-db", "keep the English data")
    .option("--retrieval-config <name>", "how the agent reaches a domain's documents, such as bm25 (default: alltools)")
    .option("--retrieval-config-kwargs <json>", 'its options, such as {"top_k": 5}')
    .option("--max-steps <n>", "end a conversation after this many steps (default: 200)", integer(1))
    .option("--max-errors <n>", "end it after this many failed tool calls (default: 10)", integer(1))
    .option("--timeout <seconds>", "end it once its replies have taken this long (default: no limit)", seconds)
    .option("--enforce-communication-protocol", "end it when a message has both text and tool calls")
    .option("--seed <n>", "the seed that each trial's seed is drawn from (default: 300)", integer())
    .optionsGroup("Running:")
    .option("--name <text>", "a label for listings; runs with one name are a series in the dashboard")
    .option("--max-concurrency <n>", "conversations at once (default: 32)", integer(1))
    .option("--save-to <path>", "write <path>/results.json in the reference's format; repeat it to go on with that run")
    .option("--auto-resume", "go on with the newest unfinished run that has these settings, if there is one")
    .option("--dry-run", "print the trials, the models and an estimate of the cost, and start nothing")
    .option("--workers <n>", "not needed: --max-concurrency alone sets how much runs at once", integer(0))
    .option("--log-level <level>", `how much the local service logs: ${LOG_LEVELS.join(", ")} (default: ERROR)`)
    .addOption(jsonOption());
  for (const name of ["domain", "language"]) {
    command.on(`option:${name}`, (value: string) =>
      command.setOptionValue(`${name}s`, [...(command.getOptionValue(`${name}s`) ?? []), value]),
    );
  }
  agentAccessOptions(command.optionsGroup("Your own agent:"))
    .option("--agent-protocol <name>", "what --agent-url speaks: http or a2a (default: http)")
    .option("--agent-timeout <seconds>", "how long it has for a turn (default: 300)", seconds)
    .option("--agent-kind <kind>", "its mode, such as llm_agent_solo, when --agent names a module or a command");
  voiceOptions(command);
  domainOptions(command.optionsGroup("For some domains:"));
  controlOptions(command);
  return withReviewFlags(
    command.optionsGroup("Review:").option("--auto-review", "have a model sort the failures when the run ends"),
  );
}

function share(text: string): number {
  const value = text.trim() ? Number(text) : Number.NaN;
  if (value >= 0 && value <= 1) return value;
  throw new InvalidArgumentError("Give a number from 0 to 1.");
}

/** The flags that only some domains take. The service refuses them for any other. */
export function domainOptions(command: Command): void {
  command
    .option(
      "--elicitation-strategy <name>",
      "how a value is taken down: agent_directed (default; voice only) or scaffolded",
    )
    .option("--complication-rate <share>", "from 0 to 1, how often the user makes a scripted slip (default: 1)", share)
    .option("--task-seed <n>", "generate fresh tasks from this seed; never an official score", integer());
}
