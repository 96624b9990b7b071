import { type Agents, agents } from "./agents.ts";
import { type Backups, backups } from "./backups.ts";
import { type Benchmarks, benchmarks } from "./benchmarks.ts";
import { type Domains, domains } from "./domains.ts";
import { type Envs, envs } from "./envs.ts";
import { type Episodes, episodes } from "./episodes.ts";
import { type Explanations, explanations } from "./explanations.ts";
import { type Files, files } from "./files.ts";
import { type Overview, overview } from "./overview.ts";
import { type Packs, packs } from "./packs.ts";
import { type Runs, runs } from "./runs.ts";
import { type Scores, scores } from "./scores.ts";
import { type Service, service } from "./service.ts";
import { type Sessions, sessions } from "./session.ts";
import { type Simulations, simulations } from "./simulations.ts";
import { type Jobs, jobs, type Suites, suites } from "./suites.ts";
import { type Teams, teams } from "./teams.ts";
import { type ClientOptions, createTransport } from "./transport.ts";
import { type Upkeep, upkeep } from "./upkeep.ts";
import { type Hooks, hooks, type Webhooks, webhooks } from "./webhooks.ts";

export type * from "../api/agents.ts";
export type * from "../api/backup.ts";
export type * from "../api/benchmarks.ts";
export type * from "../api/comparison.ts";
export type * from "../api/controls.ts";
// Types only: the schemas behind them would bring zod into every program that uses the client.
export type * from "../api/doctor.ts";
export type * from "../api/domains.ts";
export type * from "../api/envs.ts";
export type * from "../api/episodes.ts";
export type * from "../api/explanations.ts";
export type * from "../api/files.ts";
export type * from "../api/jobs.ts";
export type * from "../api/language-table.ts";
export type * from "../api/leaderboard.ts";
export type * from "../api/overview.ts";
export type * from "../api/report.ts";
export type * from "../api/runs.ts";
export type * from "../api/suites.ts";
export type * from "../api/tenants.ts";
export type * from "../api/upkeep.ts";
export type * from "../api/usage.ts";
export type * from "../api/webhooks.ts";
export type { SimulationRecord } from "../core/results.ts";
export type { Task } from "../core/tasks.ts";
export { FileError } from "../results/errors.ts";
export type { Agent, ServeOptions } from "./agents.ts";
export { ApiError, type Problem } from "./errors.ts";
export type { ResultsSource } from "./files.ts";
export { allPages } from "./pages.ts";
export type { ClientOptions };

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
