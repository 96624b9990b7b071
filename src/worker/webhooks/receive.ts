import type { Receipt } from "../../api/webhooks.ts";
import { needsPreview } from "../../suites/placeholders.ts";
import { RequestError } from "../hooks/http.ts";
import type { Change, Interpretation, OpenHook } from "../hooks/sender.ts";
import { openHook, SENDERS, unknownHook } from "../hooks/store.ts";
import { cancelGroup, concurrencyGroupOf, findJobByCause, startJob } from "../jobs/start.ts";
import { latestInGroup } from "../jobs/store.ts";
import { openSuite } from "../jobs/suites.ts";
import type { Env } from "../platform/env.ts";
import { Problem } from "../platform/problem.ts";
import { requireCallable } from "../tenants/endpoints.ts";

const ignoredReceipt = (reason: string): Receipt => ({ outcome: "ignored", job_id: null, reason });

/** GitHub sends a form unless it is told to send JSON. */
function payloadOf(body: Uint8Array): unknown {
  const text = new TextDecoder().decode(body);
  try {
    return JSON.parse(text.startsWith("payload=") ? (new URLSearchParams(text).get("payload") ?? "") : text || "{}");
  } catch {
    throw new Problem(400, "not_json", "The event's body is not JSON.");
  }
}

async function isSuperseded(hook: OpenHook, { source, changedAt }: Change): Promise<boolean> {
  const group = concurrencyGroupOf(hook.suite, source, hook.id);
  const latest = group && changedAt ? await latestInGroup(hook.env, group) : undefined;
  return latest !== undefined && latest.changed_at > (changedAt ?? "");
}

/** Takes in an event for a hook. Nothing of it is read until its signature has been checked. */
export async function receive(
  bindings: Env,
  id: string,
  { headers, url }: Request,
  body: Uint8Array,
): Promise<Receipt> {
  const hook = await openHook(bindings, id);
  if (!hook) throw unknownHook(id);
  const { env } = hook;
  const sender = SENDERS[hook.provider];
  if (!(await sender.isAuthentic(headers, body, hook.secret)))
    throw new Problem(401, "bad_signature", "The event is not signed with the hook's secret, or is too old.");

  const { suite, files } = await openSuite(env, hook.suite);
  let interpretation: Interpretation;
  try {
    interpretation = await sender.interpret(hook, {
      headers,
      payload: payloadOf(body),
      previewed: needsPreview(suite),
    });
  } catch (error) {
    throw error instanceof RequestError
      ? new Problem(503, "code_host", `${error.message} Redeliver the event.`)
      : error;
  }
  if (interpretation.kind === "ignored") return ignoredReceipt(interpretation.reason);
  const { source } = interpretation;
  if (interpretation.kind === "closed") {
    await cancelGroup(env, concurrencyGroupOf(hook.suite, source, id) ?? "", "Its pull request was closed.");
    return ignoredReceipt("The pull request is closed, so its unfinished jobs are cancelled.");
  }
  if (interpretation.fromFork && !hook.allow_forks)
    return ignoredReceipt("It comes from a fork, and the hook allows none.");
  if (source.preview_url) requireCallable(env, source.preview_url, "preview_url");

  const cause = `${id} ${interpretation.key}`;
  const known = await findJobByCause(env, cause);
  if (known) return { outcome: "duplicate", job_id: known.id, reason: null };
  if (await isSuperseded(hook, interpretation)) return ignoredReceipt("A newer commit has arrived already.");
  const { job, fresh } = await startJob(env, {
    suite,
    files: { ...files, ...interpretation.files },
    source,
    trigger: "hook",
    cause,
    changedAt: interpretation.changedAt,
    hookId: sender.host ? id : undefined,
    origin: new URL(url).origin,
  });
  return { outcome: fresh ? "started" : "duplicate", job_id: job.id, reason: null };
}
