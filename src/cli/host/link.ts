import { route } from "../../client/transport.ts";
import { commandLine } from "../output/text.ts";
import type { Service } from "./local-service.ts";

export const runView = (id: string): string => route`/runs/${id}`;

const addressOf = (url: string, view: string): string => url.replace(/\/+$/, "") + view;

/** An address of the dashboard that signs in by itself for ten minutes. A fragment reaches no server's log. */
export async function signInLink({ url, client }: Pick<Service, "url" | "client">, view: string): Promise<string> {
  return `${addressOf(url, view)}#token=${(await client.session.link()).token}`;
}

/** How to see a run that has just ended: its link or, if the service ends with this command, what to type. */
export async function wayToRun(service: Service, id: string): Promise<string> {
  if (service.hosted) return commandLine(`view ${id} --web`);
  const plain = addressOf(service.url, runView(id));
  // People paste a run's output into issues, so it must not hold a way into a deployment.
  if (process.env.TAU_EDGE_URL) return plain;
  return signInLink(service, runView(id)).catch(() => plain);
}

/** Failing is harmless, since the link is printed too. */
export async function openBrowser(link: string): Promise<void> {
  const { default: open } = await import("open");
  const opener = await open(link).catch(() => undefined);
  opener?.on("error", () => {});
}
