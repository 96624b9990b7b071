import { z } from "zod";
import { Commit } from "../../api/jobs.ts";
import { BranchName } from "../../api/suites.ts";
import { RequestError, sendRequest } from "./http.ts";
import {
  type CodeHost,
  type Interpretation,
  ignored,
  isForRepository,
  type OpenHook,
  PAGE_SIZE,
  parsed,
  pushed,
  type Sender,
  sameSecret,
  timeOf,
} from "./sender.ts";

const STATES = {
  running: "running",
  passed: "success",
  failed: "failed",
  inconclusive: "failed",
  cancelled: "canceled",
};
const DESCRIPTION_CHARACTERS = 255;

const Event = z.object({ project: z.object({ path_with_namespace: z.string(), default_branch: BranchName }) });
const MergeRequest = z.object({
  iid: z.int().min(1),
  action: z.string().nullish(),
  oldrev: z.string().nullish(),
  source_branch: BranchName,
  target_branch: BranchName,
  source_project_id: z.int().nullable(),
  target_project_id: z.int(),
  last_commit: z.object({ id: Commit }).nullable(),
  updated_at: z.string().nullish(),
});

function send(hook: OpenHook, method: string, path: string, json?: object): Promise<Response> {
  return sendRequest(hook.env, `${hook.api_url}/projects/${encodeURIComponent(hook.repository ?? "")}/${path}`, {
    method,
    headers: { "private-token": hook.token },
    body: json && JSON.stringify(json),
    secret: hook.token,
  });
}

const gitlabApi: CodeHost = {
  apiUrl: "https://gitlab.com/api/v4",

  async setStatus(hook, { name, state, description, link, source }) {
    const short = description.slice(0, DESCRIPTION_CHARACTERS).toWellFormed();
    const status = {
      state: STATES[state],
      name,
      ref: source.branch,
      description: short,
      target_url: link ?? undefined,
    };
    try {
      await (await send(hook, "POST", `statuses/${source.commit}`, status)).body?.cancel();
    } catch (error) {
      // GitLab refuses to set a status that is running to running again.
      const repeated = state === "running" && error instanceof RequestError && /Cannot transition/.test(error.message);
      if (!repeated) throw error;
    }
  },

  readFile: (hook, path, commit) => send(hook, "GET", `repository/files/${encodeURIComponent(path)}/raw?ref=${commit}`),

  async comments(hook, pull, page) {
    return (await send(hook, "GET", `merge_requests/${pull}/notes?sort=asc&per_page=${PAGE_SIZE}&page=${page}`)).json();
  },

  async writeComment(hook, pull, id, body) {
    const notes = `merge_requests/${pull}/notes`;
    await (await send(hook, id ? "PUT" : "POST", id ? `${notes}/${id}` : notes, { body })).body?.cancel();
  },
};

function mergeRequest({ repository }: OpenHook, request: z.infer<typeof MergeRequest>): Interpretation {
  const { iid, action, oldrev, source_branch: branch, target_branch: base_branch, updated_at } = request;
  const source = { repository, commit: request.last_commit?.id, branch, base_branch, pull_request: iid };
  if (action === "close" || action === "merge") return { kind: "closed", source };
  // An update has `oldrev` only if commits were pushed.
  const hasNewCode = action === "open" || action === "reopen" || (action === "update" && oldrev);
  if (!hasNewCode || !source.commit) return ignored("It brings no new code.");
  const fromFork = request.source_project_id !== request.target_project_id;
  const key = `!${iid} ${source.commit} ${updated_at}`;
  return { kind: "change", key, source, fromFork, changedAt: timeOf(updated_at) };
}

export const gitlab: Sender = {
  host: gitlabApi,
  isAuthentic: (headers, _, secret) => sameSecret(headers.get("x-gitlab-token"), secret),

  interpret(hook, { headers, payload, previewed }) {
    const event = headers.get("x-gitlab-event") ?? "";
    if (event !== "Push Hook" && event !== "Merge Request Hook") return ignored(`"${event}" starts nothing.`);
    const { path_with_namespace, default_branch } = parsed(Event, payload).project;
    if (!isForRepository(hook, path_with_namespace)) return ignored(`The hook is for ${hook.repository}.`);
    if (previewed) return ignored('The suite needs a preview. Give it to "tau-edge ci" or to a generic hook.');
    if (event === "Push Hook") return pushed(hook, payload, default_branch);
    return mergeRequest(hook, parsed(z.object({ object_attributes: MergeRequest }), payload).object_attributes);
  },
};
