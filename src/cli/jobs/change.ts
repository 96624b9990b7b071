import { spawnSync } from "node:child_process";
import { readFileSync } from "node:fs";
import type { Source } from "../../api/jobs.ts";
import { CliError } from "../errors.ts";

/** What git prints, or undefined where there is no git, no repository or no answer. */
function askGit(folder: string, ...args: string[]): string | undefined {
  const { status, stdout } = spawnSync("git", args, { cwd: folder, encoding: "utf8" });
  return (status === 0 && stdout.trim()) || undefined;
}

/** The root of the repository that a folder is in, or else the folder. */
export function rootOf(folder: string): string {
  return askGit(folder, "rev-parse", "--show-toplevel") ?? folder;
}

export function defaultBranch(folder: string): string | undefined {
  const remote = askGit(folder, "symbolic-ref", "--short", "refs/remotes/origin/HEAD");
  const exists = (name: string) => askGit(folder, "rev-parse", "--verify", `refs/heads/${name}`);
  return remote?.replace(/^origin\//, "") ?? ["main", "master"].find(exists);
}

type Variables = NodeJS.ProcessEnv;
type Found = Source & { fromFork?: boolean };

interface End {
  ref: string;
  sha: string;
  repo: { full_name: string } | null;
}

/** The parts of a workflow's event that name a change. */
interface WorkflowEvent {
  repository?: { default_branch?: string };
  pull_request?: { number: number; head: End; base: End };
  merge_group?: { base_ref: string };
  deployment?: { ref: string };
  deployment_status?: { environment_url?: string; target_url?: string };
}

function fromGitHub(env: Variables): Found {
  const event: WorkflowEvent = env.GITHUB_EVENT_PATH ? JSON.parse(readFileSync(env.GITHUB_EVENT_PATH, "utf8")) : {};
  const { pull_request: pull, deployment_status: deployed } = event;
  const repository = env.GITHUB_REPOSITORY;
  if (pull) {
    // GITHUB_SHA is a merge commit here, which is not what the pull request shows.
    const { number, head, base } = pull;
    const fromFork = head.repo?.full_name !== base.repo?.full_name;
    return { repository, commit: head.sha, branch: head.ref, base_branch: base.ref, pull_request: number, fromFork };
  }
  return {
    repository,
    commit: env.GITHUB_SHA,
    branch: env.GITHUB_REF_NAME || event.deployment?.ref,
    base_branch: event.merge_group?.base_ref.replace(/^refs\/heads\//, "") ?? event.repository?.default_branch,
    preview_url: deployed?.environment_url || deployed?.target_url,
  };
}

function fromGitLab(env: Variables): Found {
  return {
    repository: env.CI_MERGE_REQUEST_PROJECT_PATH || env.CI_PROJECT_PATH,
    commit: env.CI_MERGE_REQUEST_SOURCE_BRANCH_SHA || env.CI_COMMIT_SHA,
    branch: env.CI_MERGE_REQUEST_SOURCE_BRANCH_NAME || env.CI_COMMIT_REF_NAME,
    base_branch: env.CI_MERGE_REQUEST_TARGET_BRANCH_NAME || env.CI_DEFAULT_BRANCH,
    pull_request: Number(env.CI_MERGE_REQUEST_IID),
    fromFork: env.CI_MERGE_REQUEST_SOURCE_PROJECT_ID !== env.CI_MERGE_REQUEST_PROJECT_ID,
  };
}

function fromGit(folder: string, env: Variables): Found {
  return {
    commit: askGit(folder, "rev-parse", "--verify", "HEAD"),
    branch: askGit(folder, "branch", "--show-current"),
    base_branch: defaultBranch(folder),
    // A build may well have touched the checkout.
    uncommitted: !env.CI && askGit(folder, "status", "--porcelain", "--untracked-files=no") !== undefined,
  };
}

/** The change under test: from the flags, or else from GitHub Actions, GitLab CI or the checkout. */
export function sourceOf(flags: SourceFlags, folder: string, env: Variables): Source {
  const { fromFork, ...found } = env.GITHUB_ACTIONS
    ? fromGitHub(env)
    : env.GITLAB_CI
      ? fromGitLab(env)
      : fromGit(folder, env);
  if (fromFork && !flags.allowForks)
    throw new CliError("This pull request comes from a fork, so nothing was run. --allow-forks runs it.");
  const given: Source = {
    commit: flags.commit?.toLowerCase(),
    branch: flags.branch,
    base_branch: flags.baseBranch,
    pull_request: flags.pullRequest,
    preview_url: flags.previewUrl,
  };
  return Object.fromEntries([...Object.entries(found), ...Object.entries(given)].filter(([, value]) => value));
}

export interface SourceFlags {
  commit?: string;
  branch?: string;
  baseBranch?: string;
  pullRequest?: number;
  previewUrl?: string;
  allowForks?: boolean;
}
