import { Argument, type Command } from "commander";
import { LIMITS } from "../../api/limits.ts";
import type { EventType, HookProvider } from "../../api/webhooks.ts";
import type { Client, Delivery } from "../../client/index.ts";
import { integer, type JsonFlag, jsonOption, readSecret } from "../flags/parsers.ts";
import { withService } from "../host/connect.ts";
import { note, warn } from "../output/log.ts";
import { table } from "../output/table.ts";
import { commandLine, minuteOf, print, printJson, truncate } from "../output/text.ts";

export interface HookFlags extends JsonFlag {
  suite: string;
  repository?: string;
  apiUrl?: string;
  branches?: string[];
  environments?: string[];
  allowForks?: boolean;
}

export interface WebhookFlags extends JsonFlag {
  events?: EventType[];
}

export interface DeliveryFlags extends JsonFlag {
  target?: string;
  subject?: string;
  limit: number;
}

const NEXT_STEPS: Record<HookProvider, string> = {
  github: "Give both in the repository's Settings > Webhooks, with Pushes, Pull requests and Deployment statuses.",
  gitlab: "Give both in the project's Settings > Webhooks, with Push events and Merge request events.",
  generic: "Sign each event with it, as Standard Webhooks specifies.",
};

const ask = <T>(work: (client: Client) => Promise<T>): Promise<T> =>
  withService({ readOnly: true }, ({ client }) => work(client));

export async function addHook(provider: HookProvider, flags: HookFlags): Promise<void> {
  const { suite, repository, apiUrl: api_url, branches, environments, allowForks: allow_forks } = flags;
  const token = provider !== "generic" && repository ? await readSecret(`A token for ${repository}`) : undefined;
  const request = { suite, provider, repository, token, api_url, branches, environments, allow_forks };
  const hook = await withService({ readOnly: true }, async ({ client, hosted }) => {
    const created = await client.hooks.create(request);
    if (hosted) warn(`No server is running. The URL's path works at the address that ${commandLine("serve")} prints.`);
    return created;
  });
  if (flags.json) return printJson(hook);
  print(`URL     ${hook.url}\nSecret  ${hook.secret}`);
  note(`The secret is not shown again. ${NEXT_STEPS[provider]}`);
}

export async function listHooks({ json }: JsonFlag): Promise<void> {
  const page = await ask((client) => client.hooks.list({ limit: LIMITS.pageSize }));
  const rows = page.hooks.map((hook) => [hook.id, hook.suite, hook.provider, hook.repository ?? "", hook.url]);
  if (json) printJson(page);
  else print(table(["Hook", "Suite", "Provider", "Repository", "URL"], rows));
}

export async function addWebhook(url: string, { events, json }: WebhookFlags): Promise<void> {
  const webhook = await ask((client) => client.webhooks.create({ url, events }));
  if (json) return printJson(webhook);
  print(`Webhook  ${webhook.id}\nSecret   ${webhook.secret}`);
  note("The secret is not shown again. Check each message's signature with it.");
}

export async function listWebhooks({ json }: JsonFlag): Promise<void> {
  const page = await ask((client) => client.webhooks.list());
  const rows = page.webhooks.map(({ id, url, events, enabled }) => [id, url, enabled ? events.join(" ") : "off"]);
  if (json) printJson(page);
  else print(table(["Webhook", "Host", "Events"], rows));
}

export async function remove(kind: "hooks" | "webhooks", id: string): Promise<void> {
  await ask((client) => client[kind].delete(id));
  note(`Removed ${id}.`);
}

function deliveryRow({ id, created_at, event, subject, status, attempts }: Delivery): (string | number)[] {
  const error = truncate(attempts.at(-1)?.error?.replace(/\s+/g, " ") ?? "", 100);
  return [id, minuteOf(created_at), event, subject, status, attempts.length, error];
}

export async function listDeliveries({ json, ...query }: DeliveryFlags): Promise<void> {
  const page = await ask((client) => client.webhooks.deliveries(query));
  const head = ["Delivery", "Made (UTC)", "Event", "Subject", "Status", "Attempts", "Last error"];
  if (json) printJson(page);
  else print(table(head, page.deliveries.map(deliveryRow)));
}

export async function retryDelivery(id: string): Promise<void> {
  await ask((client) => client.webhooks.retry(id));
  note(`${id} is due now.`);
}

export function hooksCommand(hooks: Command): void {
  hooks
    .command("list", { isDefault: true })
    .description("list the inbound hooks")
    .addOption(jsonOption())
    .action(listHooks);
  hooks
    .command("add")
    .description("add a hook. GitHub's or GitLab's token is asked for, or read from standard input")
    .addArgument(new Argument("<provider>", "who sends the events").choices(["github", "gitlab", "generic"]))
    .requiredOption("--suite <name>", "the stored suite to run")
    .option("--repository <owner/name>", "the repository whose events count")
    .option("--api-url <url>", "the API of GitHub Enterprise Server or a self-managed GitLab")
    .option("--branches <names...>", "whose pushes run (default: the default branch)")
    .option("--environments <names...>", "whose deployments run (default: all)")
    .option("--allow-forks", "spend on a fork's pull request too")
    .addOption(jsonOption())
    .action(addHook);
  hooks
    .command("remove")
    .description("remove a hook")
    .argument("<hook>")
    .action((id: string) => remove("hooks", id));
}

export function webhooksCommand(webhooks: Command): void {
  webhooks
    .command("list", { isDefault: true })
    .description("list the outbound webhooks")
    .addOption(jsonOption())
    .action(listWebhooks);
  webhooks
    .command("add")
    .description("add a webhook")
    .argument("<url>")
    .option("--events <types...>", "of run.finished, run.paused, job.finished and job.paused (default: all)")
    .addOption(jsonOption())
    .action(addWebhook);
  webhooks
    .command("remove")
    .description("remove a webhook")
    .argument("<webhook>")
    .action((id: string) => remove("webhooks", id));
  webhooks
    .command("deliveries")
    .description("show what was sent to webhooks and code hosts, newest first")
    .option("--target <id>", "only to this webhook or hook")
    .option("--subject <id>", "only about this run or job")
    .option("--limit <n>", "how many", integer(1, LIMITS.pageSize), 20)
    .addOption(jsonOption())
    .action(listDeliveries);
  webhooks.command("retry").description("send a delivery again now").argument("<delivery>").action(retryDelivery);
}
