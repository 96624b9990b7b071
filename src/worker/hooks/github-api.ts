import { call } from "./http.ts";
import { type CodeHost, type OpenHook, PAGE_SIZE } from "./sender.ts";

const STATES = { running: "pending", passed: "success", failed: "failure", inconclusive: "error", cancelled: "error" };
const DESCRIPTION_CHARACTERS = 140;

function send(hook: OpenHook, method: string, path: string, json?: object, form = "json"): Promise<Response> {
  const accept = form === "raw" ? "application/vnd.github.raw+json" : "application/vnd.github+json";
  return call(hook.env, `${hook.api_url}/repos/${hook.repository}/${path}`, {
    method,
    headers: { authorization: `Bearer ${hook.token}`, accept },
    body: json && JSON.stringify(json),
    secret: hook.token,
  });
}

/** Reads something of the hook's repository. */
export async function askGitHub<Answer>(hook: OpenHook, path: string): Promise<Answer> {
  return (await send(hook, "GET", path)).json();
}

export const escapedPath = (path: string): string => path.split("/").map(encodeURIComponent).join("/");

export const githubApi: CodeHost = {
  apiUrl: "https://api.github.com",

  async setStatus(hook, { name, state, description, link, source }) {
    // GitHub refuses a description that is longer, or has a character of four bytes.
    const short = description.replace(/[\u{10000}-\u{10FFFF}]/gu, "?").slice(0, DESCRIPTION_CHARACTERS);
    const status = { state: STATES[state], context: name, description: short, target_url: link };
    await (await send(hook, "POST", `statuses/${source.commit}`, status)).body?.cancel();
  },

  readFile: (hook, path, commit) => send(hook, "GET", `contents/${escapedPath(path)}?ref=${commit}`, undefined, "raw"),

  comments: (hook, pull, page) => askGitHub(hook, `issues/${pull}/comments?per_page=${PAGE_SIZE}&page=${page}`),

  async writeComment(hook, pull, id, body) {
    const [method, path] = id ? ["PATCH", `issues/comments/${id}`] : ["POST", `issues/${pull}/comments`];
    await (await send(hook, method, path, { body })).body?.cancel();
  },
};
