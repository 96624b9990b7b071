import { Command } from "commander";
import manifest from "../../package.json" with { type: "json" };
import { namesFolder } from "./flags/parsers.ts";

interface Entry {
  summary: string;
  /** Imports the function that gives the command its arguments, flags and action. */
  load(): Promise<(command: Command) => void>;
}

const COMMANDS: Record<string, Entry> = {
  intro: {
    summary: "explain the benchmark and the first commands to try",
    load: async () => (await import("./start/intro.ts")).introCommand,
  },
  demo: {
    summary: "run the bundled hotel domain offline, with no model or key",
    load: async () => (await import("./start/intro.ts")).demoCommand,
  },
  run: {
    summary: "run an agent on a domain's tasks and print pass^k",
    load: async () => (await import("./runs/run.ts")).runCommand,
  },
  ablate: {
    summary: "split an agent's loss into reasoning and guiding a person",
    load: async () => (await import("./jobs/ablate.ts")).ablateCommand,
  },
  runs: {
    summary: "list the runs, show one's score, or pause, resume, cancel or delete one",
    load: async () => (await import("./runs/runs.ts")).runsCommand,
  },
  resume: {
    summary: "go on with a paused or interrupted run, and with its errored trials",
    load: async () => (await import("./runs/runs.ts")).resumeCommand,
  },
  report: {
    summary: "show a run's scores with their intervals, and write its views as one HTML file",
    load: async () => (await import("./scores/report.ts")).reportCommand,
  },
  cite: {
    summary: "print the sentence that a paper or model card should quote",
    load: async () => (await import("./scores/report.ts")).citeCommand,
  },
  repeat: {
    summary: "run again with the pack, tasks, models and seed of an earlier run",
    load: async () => (await import("./runs/rerun.ts")).repeatCommand,
  },
  compare: {
    summary: "say whether a run is better or worse than a baseline, paired by task",
    load: async () => (await import("./scores/compare.ts")).compareCommand,
  },
  leaderboard: {
    summary: "rank comparable runs beside the public leaderboard's entries",
    load: async () => (await import("./scores/compare.ts")).leaderboardCommand,
  },
  init: {
    summary: "write a suite (tau-edge.yml) and a workflow that gates pull requests on it",
    load: async () => (await import("./jobs/init.ts")).initCommand,
  },
  ci: {
    summary: "run a suite and apply its gate",
    load: async () => (await import("./jobs/ci.ts")).ciCommand,
  },
  suites: {
    summary: "check a suite, or store it for hooks and schedules",
    load: async () => (await import("./jobs/suites.ts")).suitesCommand,
  },
  jobs: {
    summary: "list the executions of suites, show one's verdict, or cancel one",
    load: async () => (await import("./jobs/jobs.ts")).jobsCommand,
  },
  hooks: {
    summary: "let GitHub, GitLab or any program start a stored suite",
    load: async () => (await import("./jobs/webhooks.ts")).hooksCommand,
  },
  webhooks: {
    summary: "be told when a run or job finishes or pauses",
    load: async () => (await import("./jobs/webhooks.ts")).webhooksCommand,
  },
  view: {
    summary: "browse runs and read their conversations",
    load: async () => (await import("./inspect/view.ts")).viewCommand,
  },
  play: {
    summary: "be the agent or the customer in one conversation, and get its reward",
    load: async () => (await import("./play/play.ts")).playCommand,
  },
  explain: {
    summary: "say why a run's trials failed, without a model",
    load: async () => (await import("./inspect/explain.ts")).explainCommand,
  },
  review: {
    summary: "have a model sort a run's failures by kind",
    load: async () => (await import("./inspect/review.ts")).reviewCommand,
  },
  fork: {
    summary: "play a conversation on from one of its turns, with another model or prompt",
    load: async () => (await import("./runs/rerun.ts")).forkCommand,
  },
  import: {
    summary: "store the official domains of a τ-bench release, or make a run of a results file",
    load: async () => (await import("./import/import.ts")).importCommand,
  },
  "evaluate-trajs": {
    summary: "grade stored conversations again, and list each reward that changes",
    load: async () => (await import("./trajectories/evaluate.ts")).evaluateTrajsCommand,
  },
  "convert-results": {
    summary: "turn one results.json into the folder format, or back",
    load: async () => (await import("./trajectories/export.ts")).convertResultsCommand,
  },
  export: {
    summary: "write a run as results.json, JSON Lines, CSV, JUnit XML, Markdown or chats for fine-tuning",
    load: async () => (await import("./trajectories/export.ts")).exportCommand,
  },
  traces: {
    summary: "send a run's conversations to an OpenTelemetry collector over OTLP/HTTP",
    load: async () => (await import("./trajectories/traces.ts")).tracesCommand,
  },
  domain: {
    summary: "list the domains, or show one's policy and tools, or make your own",
    load: async () => (await import("./domains/domain.ts")).domainCommand,
  },
  "check-data": {
    summary: "check, without a model, that the domains' tasks can be run and graded",
    load: async () => (await import("./domains/check-data.ts")).checkDataCommand,
  },
  doctor: {
    summary: "try each model in a short conversation, and say what is wrong",
    load: async () => (await import("./start/doctor.ts")).doctorCommand,
  },
  agent: {
    summary: "tools for an agent of your own",
    load: async () => (await import("./agent/agent.ts")).agentCommand,
  },
  submit: {
    summary: "prepare and check a submission to the public leaderboard",
    load: async () => (await import("./submit/submit.ts")).submitCommand,
  },
  serve: {
    summary: "run the whole service on loopback, going on with any unfinished run",
    load: async () => (await import("./hosting/serve.ts")).serveCommand,
  },
  deploy: {
    summary: "put the service on a Cloudflare account, or upgrade it there",
    load: async () => (await import("./hosting/deploy.ts")).deployCommand,
  },
  backup: {
    summary: "save all that the service stores to one file",
    load: async () => (await import("./backup/backup.ts")).backupCommand,
  },
  restore: {
    summary: "add a backup to the service",
    load: async () => (await import("./backup/backup.ts")).restoreCommand,
  },
  retention: {
    summary: "show or set how long runs are kept",
    load: async () => (await import("./backup/backup.ts")).retentionCommand,
  },
  keys: {
    summary: "list, make or revoke the keys of tenants",
    load: async () => (await import("./teams/keys.ts")).keysCommand,
  },
  secrets: {
    summary: "list, store or delete a tenant's provider keys",
    load: async () => (await import("./teams/keys.ts")).secretsCommand,
  },
  tenants: {
    summary: "list the tenants, or set one's quotas and grants",
    load: async () => (await import("./teams/tenants.ts")).tenantsCommand,
  },
  usage: {
    summary: "show runs, trials and spend by month, and your quotas",
    load: async () => (await import("./teams/tenants.ts")).usageCommand,
  },
  audit: {
    summary: "show who changed what, newest first",
    load: async () => (await import("./teams/tenants.ts")).auditCommand,
  },
  publish: {
    summary: "make a link by which anyone can read one run",
    load: async () => (await import("./scores/report.ts")).publishCommand,
  },
};

const TAKE_A_FOLDER = ["run", "ablate", "play"];

const FOOTER = `
Environment (a .env file in the current folder is read too):
  TAU_EDGE_HOME      the local data folder
  TAU_EDGE_URL       a server to use instead of the local service
  TAU_EDGE_API_KEY   that server's key; for serve, the administrator's
  TAU_EDGE_TENANT    the tenant that a server's administrator acts as
  OPENAI_API_KEY …   the usual variables of each model provider

Exit codes: 0 done, 1 failed, 2 wrong usage, 3 a run is incomplete, 130 interrupted`;

/** The command line's grammar. Only the commands in `names` are loaded, which keeps start-up quick. */
export async function createProgram(names: string[] = Object.keys(COMMANDS)): Promise<Command> {
  const program = new Command("tau-edge")
    .description("Run an agent on τ-bench and get its pass^k.")
    .version(manifest.version)
    .addHelpText("after", FOOTER)
    .configureOutput({ outputError: (message, write) => write(withoutValues(message)) })
    .exitOverride();
  for (const [name, { summary, load }] of Object.entries(COMMANDS)) {
    const command = program.command(name).description(summary);
    if (names.includes(name)) (await load())(command);
  }
  return program.hook("preAction", (_program, command) => pushNamedFolder(command));
}

/** Lets `--domain` name a folder, which is pushed first. */
async function pushNamedFolder(command: Command): Promise<void> {
  const named: unknown = command.getOptionValue("domain");
  if (!TAKE_A_FOLDER.includes(command.name()) || typeof named !== "string" || !namesFolder(named)) return;
  const { pushFolder } = await import("./domains/folder.ts");
  command.setOptionValue("domain", (await pushFolder(named)).manifest.domain);
}

// Commander repeats what it did not understand, which may be a model's key.
function withoutValues(message: string): string {
  return message
    .replace(/(unknown option '[^=']+)=.*'/, "$1'")
    .replace(
      /(too many arguments.* but got \d+): .*[{}:"].*/,
      "$1. A value with spaces, such as JSON, needs quotes around it.",
    );
}
