import type { Command } from "commander";
import { integer, type JsonFlag, jsonOption, releaseOption, seconds } from "../flags.ts";
import { LOG_LEVELS } from "../output/log.ts";
import { agentAccessOptions } from "./agent.ts";
import { controlOptions } from "./controls.ts";
import { domainOptions } from "./domain-options.ts";
import { type ReviewFlags, withReviewFlags } from "./explain.ts";
import { voiceOptions } from "./voice.ts";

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

const EXAMPLES = `
Examples:
  tau-edge run -d hotel --agent-llm builtin/reference --user-llm builtin/scripted
  tau-edge run -d retail --agent-llm gpt-4.1 --user-llm gpt-4.1 --num-trials 4 --save-to retail-run`;

/** Declares `run`, with the flags of `tau2 run`. */
export function runCommand(program: Command): void {
  const command = program
    .command("run")
    .description("run an agent on a domain's tasks and print pass^k")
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
    .addOption(jsonOption())
    .addHelpText("after", EXAMPLES)
    .action(async (flags: RunFlags) => (await import("../actions/run.ts")).run(flags));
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
  withReviewFlags(
    command.optionsGroup("Review:").option("--auto-review", "have a model sort the failures when the run ends"),
  );
}
