import { type Agents, agents } from "./agents.ts";
import { type Domains, domains, type Packs, packs } from "./domains.ts";
import { type Envs, type Episodes, envs, episodes } from "./episodes.ts";
import { type Files, files } from "./files.ts";
import { type Benchmarks, benchmarks, type Jobs, jobs, type Suites, suites } from "./jobs.ts";
import { type Overview, overview, type Runs, runs, type Simulations, simulations } from "./runs.ts";
import { type Explanations, explanations, type Scores, scores } from "./scores.ts";
import {
  type Backups,
  backups,
  type Service,
  type Sessions,
  service,
  sessions,
  type Upkeep,
  upkeep,
} from "./service.ts";
import { type Teams, teams } from "./teams.ts";
import { type ClientOptions, createTransport } from "./transport.ts";
import { type Hooks, hooks, type Webhooks, webhooks } from "./webhooks.ts";

// The public names, which docs/client.md lists. Schemas are exported as types only, so that the client needs no zod.
export type { AgentAnswer, AgentMessage, AgentTurn } from "../api/agents.ts";
export type {
  BackupManifest,
  ObjectList,
  RestoreCheck,
  Restored,
  Retention,
  RowPage,
  Rows,
  RunSnapshot,
  Snapshot,
  StoredObject,
} from "../api/backup.ts";
export type { Benchmark, BenchmarkPlan, BenchmarkRequest } from "../api/benchmarks.ts";
export type {
  CallRequest,
  CallResult,
  Changes,
  CheckReport,
  DomainDetail,
  DomainList,
  EnvInfo,
  EnvRequest,
  Manifest,
  PackReceipt,
  PackUpload,
  PartName,
  ReleaseQuery,
  RetrievalQuery,
  TaskList,
  TaskQuery,
} from "../api/domains.ts";
export type {
  ChatExample,
  Episode,
  EpisodeForkRequest,
  EpisodeRequest,
  StepRequest,
  StepResult,
} from "../api/episodes.ts";
export type {
  Failures,
  ForkRequest,
  ReviewList,
  ReviewRequest,
  ReviewRound,
  TrialExplanation,
} from "../api/explanations.ts";
export type { ExportFormat, RegradeReport, RegradeRequest } from "../api/files.ts";
export type {
  Ablation,
  Job,
  JobEstimate,
  JobFormat,
  JobList,
  JobQuery,
  JobRequest,
  JobResumeRequest,
} from "../api/jobs.ts";
export type { Leaderboard, LeaderboardQuery, PublicEntry } from "../api/leaderboard.ts";
export type {
  Estimate,
  LiveSimulation,
  ResumeRequest,
  Run,
  RunList,
  RunRequest,
  TrialList,
  TrialQuery,
} from "../api/runs.ts";
export type {
  Comparison,
  ComparisonQuery,
  FoundRuns,
  Grid,
  RepeatRequest,
  Report,
  RunPolicy,
  RunSearch,
  SeriesList,
} from "../api/scores.ts";
export type { DoctorReport, DoctorRequest, Session, SignInLink } from "../api/service.ts";
export type { StoredSuite, Suite, SuiteList, SuiteUpload } from "../api/suites.ts";
export type {
  Allowance,
  AuditList,
  Identity,
  Key,
  KeyList,
  KeyRequest,
  Link,
  LinkStatus,
  NewKey,
  Secret,
  SecretList,
  SecretRequest,
  Tenant,
  TenantChange,
  TenantList,
  UsageList,
} from "../api/tenants.ts";
export type {
  Delivery,
  DeliveryList,
  DeliveryQuery,
  HookList,
  HookRequest,
  NewHook,
  NewWebhook,
  WebhookList,
  WebhookRequest,
} from "../api/webhooks.ts";
export type { FileMessage } from "../core/messages.ts";
export type { SimulationRecord } from "../core/results.ts";
export type { Task } from "../core/tasks.ts";
export { FileError } from "../results/errors.ts";
export type { Agent, ServeOptions } from "./agents.ts";
export { ApiError, type Problem } from "./errors.ts";
export type { ResultsSource } from "./files.ts";
export { allPages, type ClientOptions, type PageQuery } from "./transport.ts";

/** A tau-edge service. It needs only `fetch`, so it works in Node, a Worker and a browser. */
export interface Client extends Teams {
  service: Service;
  session: Sessions;
  runs: Runs;
  overview: Overview;
  scores: Scores;
  simulations: Simulations;
  files: Files;
  domains: Domains;
  packs: Packs;
  agents: Agents;
  envs: Envs;
  backups: Backups;
  upkeep: Upkeep;
  episodes: Episodes;
  explanations: Explanations;
  suites: Suites;
  jobs: Jobs;
  benchmarks: Benchmarks;
  hooks: Hooks;
  webhooks: Webhooks;
}

/** Creates a client. No request is made until a method is called. */
export function createClient(options: ClientOptions): Client {
  const transport = createTransport(options);
  return {
    ...teams(transport),
    service: service(transport),
    session: sessions(transport),
    runs: runs(transport),
    overview: overview(transport),
    scores: scores(transport),
    simulations: simulations(transport),
    files: files(transport),
    domains: domains(transport),
    packs: packs(transport),
    agents: agents(transport),
    envs: envs(transport),
    backups: backups(transport),
    upkeep: upkeep(transport),
    episodes: episodes(transport),
    explanations: explanations(transport),
    suites: suites(transport),
    jobs: jobs(transport),
    benchmarks: benchmarks(transport),
    hooks: hooks(transport),
    webhooks: webhooks(transport),
  };
}
